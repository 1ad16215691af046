// Installs or changes a cluster. What is applied is what the dry run saw, on the revision that it saw.

import { ApiError, Code, call } from "../api/client.js";
import { below, parameter } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { toYaml } from "../lib/yaml.js";
import { button, card, empty, field, hint, notice, select } from "../parts/basics.js";
import { diff, review } from "../parts/changes.js";
import { form } from "../parts/forms.js";
import { draft } from "./configure/draft.js";
import { yamlEditor } from "./configure/text.js";

/** @import { ClusterId, Fault } from "../api/client.js" */
/** @import { Calls, GetClusterConfigurationResponse } from "../api/schema.js" */
/** @import { Content } from "../lib/dom.js" */
/** @import { Page } from "../main.js" */
/** @import { Edits } from "./configure/form.js" */
/** @typedef {ReturnType<typeof draft>} Draft */

/** @param {Fault[]} faults */
function summary(faults) {
  const items = faults.map(({ field, description }) => h("li", {}, field && h("code", {}, field), " ", description));
  const rest = items.length > 0 ? h("ul", {}, items) : " Correct the marked fields.";
  return notice("bad", h("strong", {}, "The configuration is invalid."), rest);
}

/**
 * The two steps, edit and review.
 * @param {object} options
 * @param {Draft} options.edit
 * @param {Content} options.above
 * @param {() => Calls["ConfigureCluster"]["request"]} options.target The cluster, and what is expected of it.
 * @param {(faults: Fault[]) => Fault[]} options.showFaults
 * @param {(error: ApiError) => Promise<void>} options.onConflict
 */
function steps({ edit, above, target, showFaults, onConflict }) {
  const [element, outcome] = [h("div", { class: "stack" }), h("div", { tabindex: -1 })];
  const editing = form({ content: [above, outcome, edit.element], verb: "Review changes", submit: check });
  const back = () => {
    fill(element, editing);
    outcome.focus();
  };

  /** @param {unknown} caught */
  async function refused(caught) {
    const error = ApiError.of(caught);
    if (error.code === Code.aborted) return onConflict(error);
    if (error.faults.length === 0) throw error;
    const faults = error.faults.map((fault) => ({ ...fault, field: fault.field.replace(/^configuration\./, "") }));
    fill(outcome, summary(showFaults(faults)));
    back();
    const first = editing.querySelector("input[aria-invalid], select[aria-invalid]");
    if (first instanceof HTMLElement) first.focus();
  }

  async function check() {
    const request = { ...target(), ...edit.request() };
    fill(outcome);
    showFaults([]);
    const dryRun = await call("ConfigureCluster", { ...request, dryRun: true }).catch(refused);
    if (!dryRun) return;
    if (dryRun.changes.length === 0 && !request.createOnly) {
      fill(outcome, notice("quiet", "Nothing would change."));
      return back();
    }
    async function submit() {
      const applied = await call("ConfigureCluster", request).catch(refused);
      if (applied) location.hash = below(request, [], { applied: applied.revision });
    }
    const title = h("h2", { tabindex: -1 }, "Review");
    const [isDangerous, beside] = [Boolean(dryRun.effects?.dataLoss.length), button("Back", back)];
    const verb = request.createOnly ? "Install" : "Apply";
    fill(element, title, form({ content: review(dryRun), verb, submit, isDangerous, beside }));
    title.focus();
  }

  fill(element, editing);
  return element;
}

/**
 * Starts again from the new revision. Edits to the form carry over. YAML would undo the other change, so it doesn't.
 * @param {ClusterId} cluster
 * @param {{ revision: string, uid: string }} seen
 * @param {Draft} edit
 */
async function afterConflict(cluster, seen, edit) {
  const stored = await call("GetClusterConfiguration", cluster);
  const between = { ...cluster, from: seen.revision, to: stored.revision };
  const theirs = stored.uid === seen.uid ? await call("DiffRevisions", between).catch(() => null) : null;
  const text = edit.ownText();
  const warning = notice(
    "warn",
    h("strong", {}, "Someone else has changed this cluster, so nothing was applied. "),
    text === null ? "Your edits now stand on top of theirs. Review them again." : "Make your edits again on theirs.",
    theirs && diff(theirs.changes),
    text !== null && h("details", {}, h("summary", {}, "Your YAML"), h("pre", {}, text)),
  );
  return { stored, warning, edits: text === null ? edit.edits() : new Map() };
}

/** @param {Page} page */
export async function configure({ cluster, rights, signal }) {
  const first = await call("GetClusterConfiguration", cluster, signal);
  if (!rights.update) {
    const text = yamlEditor(toYaml(first.configuration ?? {}), true);
    return [hint(`Revision ${first.revision}. Secrets show as ***.`), text.element];
  }
  const element = h("div", { tabindex: -1 });
  /**
   * @param {GetClusterConfigurationResponse} stored
   * @param {Edits} edits
   * @param {Content} above
   */
  function begin({ configuration = {}, revision, uid }, edits, above) {
    const edit = draft(configuration, edits);
    async function onConflict() {
      const { stored, edits, warning } = await afterConflict(cluster, { revision, uid }, edit);
      begin(stored, edits, warning);
      element.focus();
    }
    const target = () => ({ ...cluster, revision, uid });
    fill(element, steps({ edit, above, target, showFaults: edit.showFaults, onConflict }));
  }
  begin(first, new Map(), null);
  return element;
}

/** @param {Page} page */
export function install({ cluster, installNamespaces }) {
  if (installNamespaces.length === 0) return empty("You don't have access to this", "You may not install a cluster.");
  const choices = installNamespaces.map((it) => /** @type {[string, string]} */ ([it, it]));
  const namespace = select(choices, parameter("namespace"));
  const name = h("input", { value: parameter("name") || cluster.name, required: true, spellcheck: "false" });
  const [naming, edit] = [field("Name", name), draft({}, new Map())];
  /** @param {Fault[]} faults */
  function showFaults(faults) {
    naming.setError(faults.find((fault) => fault.field === "name")?.description ?? "");
    return edit.showFaults(faults.filter((fault) => fault.field !== "name"));
  }
  return [
    h("header", { class: "heading" }, h("h1", {}, "Install a cluster")),
    steps({
      edit,
      above: card("Cluster", h("div", { class: "fields" }, field("Namespace", namespace).element, naming.element)),
      target: () => ({ namespace: namespace.value, name: name.value.trim(), createOnly: true }),
      showFaults,
      onConflict: (error) => Promise.reject(error),
    }),
  ];
}
