// Makes elements. A string always becomes a text node, so nothing that a tenant wrote can become markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Content[]} Content */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

const FOCUSABLE = "a[href], button, summary, input, select, [tabindex]";

/**
 * @param {Content} content
 * @returns {Array<Node | string>}
 */
const nodes = (content) => (Array.isArray(content) ? content.flatMap(nodes) : content ? [content] : []);

/**
 * An attribute that is a function listens for the event of its name, as in `{ click() {} }`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(content));
  return element;
}

/** @param {Element} element */
const identity = (element) => element.getAttribute("href") ?? element.ariaLabel ?? element.textContent;

/**
 * Replaces a region's content. The focus stays on the control that takes the place of the focused one.
 * @param {Element} region
 * @param {Content[]} content
 */
export function fill(region, ...content) {
  const focused = document.activeElement;
  const before = focused && region.contains(focused) ? identity(focused) : null;
  const open = [...region.querySelectorAll("details[open] > summary")].map(identity);
  region.replaceChildren(...nodes(content));
  for (const summary of region.querySelectorAll("summary")) {
    if (open.includes(identity(summary))) summary.parentElement?.setAttribute("open", "");
  }
  const successor = before && [...region.querySelectorAll(FOCUSABLE)].find((other) => identity(other) === before);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}
