// A long list that the server filters and pages. The filters and the page are part of the address.

import { parameter, setParameters } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button, field, select } from "./basics.js";
import { polled } from "./live.js";

/** @import { Content } from "../lib/dom.js" */
/** @typedef {{ name: string, label: string, choices?: Array<[string, string]>, suggestions?: string[] }} Filter */
/** @typedef {{ limit: number, continue: string }} Paging */

const PAGE = 50;
const TYPING_MS = 150;

/**
 * @param {Filter} filter
 * @param {() => void} changed
 */
function control({ name, label, choices, suggestions }, changed) {
  const list =
    suggestions && h("datalist", { id: `${name}-list` }, ...suggestions.map((value) => h("option", { value })));
  const input = choices
    ? select(choices, parameter(name))
    : h("input", { type: "search", name, value: parameter(name), list: list?.id, autocomplete: "off" });
  let timer = 0;
  const apply = () => {
    if (!input.isConnected) return;
    setParameters({ [name]: input.value, page: "" });
    changed();
  };
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(apply, choices ? 0 : TYPING_MS);
  });
  return [field(label, input).element, list];
}

/**
 * @template {{ total: number, continue: string }} Reply
 * @param {object} list
 * @param {AbortSignal} list.signal
 * @param {string} list.noun
 * @param {number} list.everyMs
 * @param {Filter[]} list.filters
 * @param {(paging: Paging, signal: AbortSignal) => Promise<Reply>} list.load
 * @param {(reply: Reply, isFiltered: boolean) => Content} list.render
 */
export function pagedList({ signal, noun, everyMs, filters, load, render }) {
  /** The token of the page before each one that was turned to. */
  const before = new Map();
  /** @param {string} page */
  const turnTo = (page) => {
    setParameters({ page });
    void refresh();
  };
  /** @param {Reply} reply */
  const pager = ({ total, continue: next }) => {
    const page = parameter("page");
    if (next) before.set(next, page);
    const back = page && button(before.has(page) ? "Previous" : "First page", () => turnTo(before.get(page) ?? ""));
    const count = h("span", { class: "hint", role: "status" }, counted(total, noun));
    return (total > 0 || page) && h("div", { class: "pager" }, count, back, next && button("Next", () => turnTo(next)));
  };
  const { element, refresh } = polled(
    signal,
    everyMs,
    async (signal) => ({
      reply: await load({ limit: PAGE, continue: parameter("page") }, signal),
      isFiltered: filters.some(({ name }) => parameter(name)),
    }),
    ({ reply, isFiltered }) => h("div", { class: "stack" }, render(reply, isFiltered), pager(reply)),
  );
  const controls = filters.map((filter) => control(filter, refresh));
  const bar = controls.length > 0 && h("div", { class: "filters", role: "search" }, controls);
  return { element: h("div", { class: "stack" }, bar, element), refresh };
}
