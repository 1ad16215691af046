// An edit in the making: in the form, or as YAML.

import { fill, h } from "../../lib/dom.js";
import { toYaml } from "../../lib/yaml.js";
import { actions, button, hint } from "../../parts/basics.js";
import { ask } from "../../parts/forms.js";
import { edited, settingsForm } from "./form.js";
import { yamlEditor } from "./text.js";

/** @import { Fault } from "../../api/client.js" */
/** @import { Configuration, ConfigureClusterRequest } from "../../api/schema.js" */
/** @import { Edits } from "./form.js" */

/**
 * @param {Configuration} stored
 * @param {Edits} earlier Edits to begin with.
 */
export function draft(stored, earlier) {
  const form = settingsForm(stored, earlier);
  const fromForm = () => toYaml(edited(stored, form.edits()));
  /** @type {ReturnType<typeof yamlEditor> | null} */
  let yaml = null;
  const element = h("div", { class: "stack" });
  /** The text, once it says more than the form does. */
  const ownText = () => (yaml && yaml.text() !== fromForm() ? yaml.text() : null);

  /** @param {boolean} asYaml */
  function show(asYaml) {
    yaml = asYaml ? (yaml ?? yamlEditor(fromForm(), false)) : null;
    const question = {
      content: h("p", {}, "The form can't take over what you changed in the YAML."),
      verb: "Discard",
      submit: async () => show(false),
    };
    const toForm = () => (ownText() === null ? show(false) : ask("Discard the YAML edits?", question));
    const modes = actions(
      button("Form", toForm, { "aria-pressed": String(!asYaml) }),
      button("YAML", () => show(true), { "aria-pressed": String(asYaml) }),
      hint(asYaml ? "A field that you remove is reset. *** keeps a stored secret." : "YAML has every setting."),
    );
    fill(element, modes, (yaml ?? form).element);
  }
  show(false);
  return {
    element,
    ownText,
    edits: form.edits,
    /** @param {Fault[]} faults */
    showFaults: (faults) => (yaml ?? form).showFaults(faults),
    /** @returns {ConfigureClusterRequest} */
    request() {
      const [text, edits] = [ownText(), form.edits()];
      // Without any text the server would see no YAML, and reset everything.
      if (text !== null) return { yaml: text || "\n", replace: true };
      const configuration = /** @type {Configuration} */ (edited({}, edits));
      return { configuration, updateMask: [...edits.keys()].join(",") };
    },
  };
}
