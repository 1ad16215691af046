// What a change does: its fields, and after a dry run its effects.

import { h } from "../lib/dom.js";
import { capitalised, counted } from "../lib/format.js";
import { toYaml } from "../lib/yaml.js";
import { card, hint, notice, table } from "./basics.js";

/** @import { Effects, FieldChange } from "../api/schema.js" */

/** @param {string[]} texts */
const list = (texts) => h("ul", {}, ...texts.map((text) => h("li", {}, text)));

/**
 * @param {"del" | "ins"} tag
 * @param {string} json
 */
const side = (tag, json) =>
  json ? h(tag, {}, toYaml(JSON.parse(json)).trimEnd()) : h("span", { class: "hint" }, "not set");

/** @param {FieldChange[]} changes */
export function diff(changes) {
  const rows = changes.map(({ path, before, after }) => [h("code", {}, path), side("del", before), side("ins", after)]);
  return rows.length > 0 ? table(["Field", "Before", "After"], rows) : hint("No field differs.");
}

/**
 * @param {string} verb
 * @param {string[]} names
 */
const objects = (verb, names) =>
  names.length > 0 && h("details", {}, h("summary", {}, `${verb} ${counted(names.length, "object")}`), list(names));

/** @param {{ changes: FieldChange[], effects?: Effects }} dryRun */
export function review({ changes, effects }) {
  if (!effects) return [card("Changes", diff(changes))];
  const { dataLoss, warnings, restartedPods: pods, created, changed, deleted } = effects;
  return [
    dataLoss.length > 0 && notice("bad", h("strong", {}, "Data is lost"), list(dataLoss.map(capitalised))),
    warnings.length > 0 && notice("warn", h("strong", {}, "Warnings"), list(warnings.map(capitalised))),
    card("Changes", diff(changes)),
    card(
      "Effects",
      pods.length > 0 ? [h("p", {}, `Restarts ${counted(pods.length, "pod")}:`), list(pods)] : hint("No pod restarts."),
      objects("Creates", created),
      objects("Changes", changed),
      objects("Deletes", deleted),
    ),
  ];
}
