// Each view's address, which is the part after the #.

/** @import { ClusterId } from "../api/client.js" */

export function current() {
  const [path = "", query] = location.hash.slice(1).split(/\?(.*)/s);
  const decode = (/** @type {string} */ part) => new URLSearchParams(`part=${part}`).get("part") ?? "";
  return { parts: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

/**
 * @param {string[]} parts
 * @param {Record<string, string>} query
 */
export function address(parts, query = {}) {
  const given = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${parts.map(encodeURIComponent).join("/")}${given && `?${given}`}`;
}

/**
 * @param {ClusterId} cluster
 * @param {string[]} parts
 * @param {Record<string, string>} query
 */
export const below = ({ namespace, name }, parts = [], query = {}) =>
  address(["clusters", namespace, name, ...parts], query);

/** @param {string} name */
export const parameter = (name) => current().query.get(name) ?? "";

/**
 * Changes the address without drawing the view again.
 * @param {Record<string, string>} changes
 */
export function setParameters(changes) {
  const { parts, query } = current();
  history.replaceState(null, "", address(parts, { ...Object.fromEntries(query), ...changes }));
}

/** Draws the current view again. */
export const reload = () => dispatchEvent(new Event("hashchange"));
