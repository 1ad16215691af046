// The small pieces that every view uses.

import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";

/** @import { Attributes, Content } from "../lib/dom.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "quiet"} Tone */

let controls = 0;

/**
 * Each tone has a shape too, so that colour is never the only sign.
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {Tone} tone
 * @param {Content[]} content
 */
export const notice = (tone, ...content) =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, ...content);

/** @param {string[]} texts */
export const notes = (texts) => texts.map((text) => notice("warn", capitalised(text)));

/**
 * @param {string} title
 * @param {Content[]} content
 */
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), ...content);

/**
 * @param {string} title
 * @param {Content[]} content
 */
export const empty = (title, ...content) => h("div", { class: "empty" }, h("h2", {}, title), ...content);

/** @param {Content[]} content */
export const hint = (...content) => h("p", { class: "hint" }, ...content);

/** @param {Content[]} content */
export const actions = (...content) => h("div", { class: "actions" }, ...content);

/** @param {string} text */
export const fix = (text) => text && h("p", { class: "fix" }, h("strong", {}, "Fix "), text);

/**
 * @param {string} text
 * @param {() => unknown} click
 * @param {Attributes} attributes
 */
export const button = (text, click, attributes = {}) => h("button", { type: "button", click, ...attributes }, text);

/** @param {Record<string, string>} labels */
export function chips(labels) {
  const sorted = Object.entries(labels).sort(([one], [other]) => one.localeCompare(other));
  return h("span", { class: "chips" }, ...sorted.map(([name, value]) => h("code", {}, `${name}=${value}`)));
}

/**
 * In a narrow window each row becomes a block, and each cell shows its column's name.
 * @param {string[]} columns
 * @param {Content[][]} rows
 */
export function table(columns, rows) {
  /** @param {Content[]} cells */
  const row = (cells) => h("tr", {}, ...cells.map((cell, index) => h("td", { "data-label": columns[index] }, cell)));
  const head = h("tr", {}, ...columns.map((column) => h(column ? "th" : "td", {}, column)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(row)));
}

/**
 * @param {Array<[string, string]>} choices Each value with its text.
 * @param {string} chosen
 * @param {Attributes} attributes
 */
export const select = (choices, chosen, attributes = {}) =>
  h("select", attributes, ...choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

/**
 * A control with its label, its help and a place for its error.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} help
 */
export function field(label, control, help = "") {
  const id = `control-${++controls}`;
  const error = h("p", { class: "error", id: `${id}-error` });
  control.id = id;
  control.setAttribute("aria-describedby", `${id}-error ${id}-help`);
  const helpText = h("p", { class: "hint", id: `${id}-help` }, help);
  const element = h("div", { class: "field" }, h("label", { for: id }, label), control, error, helpText);
  /** @param {string} message */
  const setError = (message) => {
    error.textContent = capitalised(message);
    control.ariaInvalid = message ? "true" : null;
  };
  return { element, control, setError };
}
