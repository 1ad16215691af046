// The common settings as a form. It changes only the fields that were edited.

import { h } from "../../lib/dom.js";
import { getPath, withPath } from "../../lib/paths.js";
import { card, field, select } from "../../parts/basics.js";
import { SECTIONS, backendOf } from "./settings.js";

/** @import { Fault } from "../../api/client.js" */
/** @import { Setting } from "./settings.js" */
/** @typedef {Map<string, unknown>} Edits Each path's new value, which is undefined to reset it. */

/**
 * @param {unknown} configuration
 * @param {Edits} edits
 */
export const edited = (configuration, edits) =>
  [...edits].reduce((result, [path, value]) => withPath(result, path, value), configuration);

/**
 * @param {Setting} setting
 * @param {unknown} value
 * @returns {{ control: HTMLElement, read: () => unknown }}
 */
function controlFor({ type, standard }, value) {
  if (Array.isArray(type)) {
    const choices = type.map((choice) => /** @type {[string, string]} */ ([choice, choice]));
    const control = select(choices, String(value));
    return { control, read: () => control.value };
  }
  if (type === "switch") {
    const control = h("input", { type: "checkbox", checked: value === true });
    return { control, read: () => control.checked };
  }
  // The server never tells a secret. Left empty, it stays.
  const isStored = type.startsWith("secret") && value === "***";
  const attributes = { placeholder: isStored ? "Stored. Type to replace it" : standard, spellcheck: "false" };
  const control =
    type === "secret file"
      ? h("textarea", { ...attributes, rows: 2 })
      : h("input", { ...attributes, ...(type === "secret" && { type: "password", autocomplete: "new-password" }) });
  control.value = isStored ? "" : String(value ?? "");
  // What is no number goes to the server as it is, which names the fault.
  const typed = (/** @type {string} */ text) => (type === "number" && /^\d+$/.test(text) ? Number(text) : text);
  return { control, read: () => (control.value.trim() ? typed(control.value.trim()) : undefined) };
}

/**
 * @param {unknown} stored
 * @param {Edits} earlier Edits to begin with.
 */
export function settingsForm(stored, earlier) {
  const start = edited(stored, earlier);
  /** @param {Setting} setting */
  function build(setting) {
    const { control, read } = controlFor(setting, getPath(start, setting.path));
    const untouched = controlFor(setting, getPath(stored, setting.path)).read();
    return { setting, read, untouched, ...field(setting.label, control, setting.help) };
  }
  const sections = Object.entries(SECTIONS).map(([title, settings]) => ({ title, fields: settings.map(build) }));
  const all = sections.flatMap(({ fields }) => fields);
  const shown = () => all.filter(({ element }) => !element.hidden);

  function showBackend() {
    const chosen = all.find(({ setting }) => setting.path === "storage.backend")?.read();
    for (const { setting, element } of all) element.hidden = (backendOf(setting) ?? chosen) !== chosen;
  }
  showBackend();
  const cards = sections.map(({ title, fields }) =>
    card(title, h("div", { class: "fields" }, ...fields.map(({ element }) => element))),
  );
  return {
    element: h("div", { class: "stack", change: showBackend }, cards),
    /** @returns {Edits} */
    edits: () => new Map(shown().flatMap((it) => (it.read() === it.untouched ? [] : [[it.setting.path, it.read()]]))),
    /**
     * Returns those that belong to no field here.
     * @param {Fault[]} faults
     */
    showFaults(faults) {
      for (const { setting, setError } of all) {
        const own = faults.filter((fault) => fault.field === setting.path);
        setError(own.map((fault) => fault.description).join("; "));
      }
      return faults.filter((fault) => !shown().some(({ setting }) => setting.path === fault.field));
    },
  };
}
