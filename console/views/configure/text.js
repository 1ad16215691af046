// The whole configuration as YAML, with each fault beside its line.

import { fill, h } from "../../lib/dom.js";
import { lineOf } from "../../lib/yaml.js";

/** @import { Fault } from "../../api/client.js" */

/**
 * @param {string} start
 * @param {boolean} isReadOnly
 */
export function yamlEditor(start, isReadOnly) {
  const attributes = { "aria-label": "Configuration as YAML", wrap: "off", spellcheck: "false", readonly: isReadOnly };
  const area = h("textarea", { ...attributes, input: () => draw([]) }, start);
  const [numbers, margin] = [h("div", { class: "numbers", "aria-hidden": "true" }), h("div", { class: "margin" })];

  /** @param {Fault} fault */
  const place = ({ field, description }) =>
    field === "yaml" ? Number(/^line (\d+)/.exec(description)?.[1] ?? 0) : lineOf(area.value, field);

  /** @param {Fault[]} faults */
  function draw(faults) {
    const count = area.value.split("\n").length;
    area.rows = Math.max(count + 1, 8);
    area.ariaInvalid = faults.length > 0 ? "true" : null;
    numbers.textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
    const notes = faults.map((fault) => {
      const note = h("p", { "aria-hidden": "true" }, h("span", {}, fault.description));
      note.style.setProperty("--index", String(place(fault) - 1));
      return place(fault) > 0 && note;
    });
    fill(margin, notes);
  }
  draw([]);
  return {
    element: h("div", { class: "editor" }, numbers, area, margin),
    text: () => area.value,
    /**
     * Returns them with their lines, because the margin has room for only a few words.
     * @param {Fault[]} faults
     */
    showFaults(faults) {
      draw(faults);
      const isPlaced = (/** @type {Fault} */ fault) => fault.field !== "yaml" && place(fault) > 0;
      return faults.map((it) => (isPlaced(it) ? { ...it, field: `line ${place(it)}, ${it.field}` } : it));
    },
  };
}
