// Fields of a configuration, by their dotted paths.

/** @typedef {Record<string, unknown>} Fields */

/**
 * @param {unknown} value
 * @returns {value is Fields}
 */
export const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {unknown} root
 * @param {string} path
 */
export const getPath = (root, path) =>
  path.split(".").reduce((value, name) => (isMap(value) ? value[name] : undefined), root);

/**
 * A copy with the field set, or removed if the value is undefined.
 * @param {unknown} root
 * @param {string} path
 * @param {unknown} value
 * @returns {Fields}
 */
export function withPath(root, path, value) {
  const [name = "", ...rest] = path.split(".");
  const copy = isMap(root) ? { ...root } : {};
  if (rest.length === 0 && value !== undefined) copy[name] = value;
  else if (rest.length === 0) delete copy[name];
  else if (value !== undefined || name in copy) copy[name] = withPath(copy[name], rest.join("."), value);
  return copy;
}
