// A cluster's revisions, the difference between two, and going back to one.

import { call } from "../api/client.js";
import { below, parameter, reload, setParameters } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { actions, badge, button, card, empty, field, select, table } from "../parts/basics.js";
import { diff, review } from "../parts/changes.js";
import { form } from "../parts/forms.js";
import { polled } from "../parts/live.js";

/** @import { DiffRevisionsResponse, Revision } from "../api/schema.js" */
/** @import { Page } from "../main.js" */

/**
 * It applies only to the revision that the dry run saw.
 * @param {Page} page
 * @param {string} toRevision
 */
async function rollback({ cluster, signal }, toRevision) {
  const request = { ...cluster, toRevision };
  const dryRun = await call("RollbackCluster", { ...request, dryRun: true }, signal);
  const back = h("a", { class: "button", href: below(cluster, ["history"]) }, "Back");
  if (dryRun.changes.length === 0) return empty(`Revision ${toRevision} is what runs now`, back);
  async function submit() {
    const { revision } = await call("RollbackCluster", { ...request, revision: dryRun.revision, uid: dryRun.uid });
    location.hash = below(cluster, [], { applied: revision });
  }
  const isDangerous = Boolean(dryRun.effects?.dataLoss.length);
  const beside = [button("Review again", reload), back];
  return [
    h("h2", {}, `Roll back from revision ${dryRun.revision} to ${toRevision}`),
    form({ content: review(dryRun), verb: "Roll back", submit, isDangerous, beside }),
  ];
}

/** @param {Page} page */
export function history(page) {
  const { cluster, rights, parts, signal } = page;
  if (parts[0] === "rollback" && parts[1]) return rollback(page, parts[1]);

  /** @param {Record<string, string>} sides */
  const compare = (sides) => {
    setParameters(sides);
    void region.refresh();
  };
  /**
   * @param {Revision} entry
   * @param {number} index
   */
  function row({ revision, time, author, changedFields }, index) {
    const [show, restore] = [`Show revision ${revision}`, `Roll back to revision ${revision}`];
    const href = below(cluster, ["history", "rollback", revision]);
    return [
      [h("strong", {}, revision), " ", index === 0 && badge("good", "Current")],
      when(time),
      author,
      h("span", { class: "clamp" }, changedFields.join(", ")),
      actions(
        button("Diff", () => compare({ from: "", to: revision }), { "aria-label": show }),
        rights.update && index > 0 && h("a", { class: "button", href, "aria-label": restore }, "Roll back"),
      ),
    ];
  }
  /** @param {{ revisions: Revision[], difference: DiffRevisionsResponse }} data */
  function render({ revisions, difference }) {
    const { from, to, changes } = difference;
    /** @type {(label: string, name: string, chosen: string) => HTMLElement} */
    const side = (label, name, chosen) => {
      const numbers = [...revisions.map((it) => it.revision), ...(chosen === "0" ? [chosen] : [])];
      /** @type {Array<[string, string]>} */
      const choices = numbers.map((it) => [it, it === "0" ? "The defaults" : `Revision ${it}`]);
      const control = select(choices, chosen, { "aria-label": label });
      control.addEventListener("change", () => compare({ from, to, [name]: control.value }));
      return field(label, control).element;
    };
    const sides = h("div", { class: "filters" }, side("From", "from", from), side("To", "to", to));
    return [
      card("Difference", sides, diff(changes)),
      table(["Revision", "When", "By", "Changed", ""], revisions.map(row)),
    ];
  }
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const sides = { from: parameter("from") || "0", to: parameter("to") || "0" };
    const { revisions } = await call("ListRevisions", cluster, signal);
    return { revisions, difference: await call("DiffRevisions", { ...cluster, ...sides }, signal) };
  }
  const region = polled(signal, 10_000, load, render);
  return region.element;
}
