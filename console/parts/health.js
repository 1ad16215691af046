// How a cluster's status reads at a glance.

import { h } from "../lib/dom.js";
import { capitalised, counted, stateName } from "../lib/format.js";
import { badge, fix } from "./basics.js";

/** @import { ClusterStatus, ComponentStatus } from "../api/schema.js" */
/** @import { Tone } from "./basics.js" */

/** @param {ClusterStatus} status */
export const isStalled = ({ conditions }) => conditions.some((it) => it.type === "Stalled" && it.status === "True");

/**
 * Installed says nothing of add-ons and monitors, so problems get a badge of their own.
 * @param {ClusterStatus} status
 */
export function stateBadges(status) {
  const { state, problems } = status;
  /** @type {Tone} */
  const tone =
    state === "INSTALL_STATE_INSTALLED" ? "good" : state === "INSTALL_STATE_NOT_INSTALLED" ? "quiet" : "busy";
  const trouble = isStalled(status)
    ? badge("bad", "Needs attention")
    : tone !== "busy" && problems.length > 0 && badge("warn", counted(problems.length, "problem"));
  return h("span", { class: "chips" }, badge(tone, stateName(state)), trouble);
}

/** @param {ComponentStatus} component */
export function componentBadge({ ready, reason }) {
  const words = reason.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return ready ? badge("good", "Ready") : badge("warn", words || "Not ready");
}

/**
 * A message that ends in a sentence of its own has its fix there.
 * @param {string} text
 * @param {ComponentStatus[]} components
 */
export function problem(text, components) {
  const component = components.find(({ name, message }) => text === `${name}: ${message}`);
  const message = component?.message ?? text;
  const [, cause = message, ownFix = ""] = (!component?.fix && /^([^;]*)\. ([A-Z][^;]*)$/s.exec(message)) || [];
  const title = component && h("strong", {}, component.name);
  const ofMonitors = /^[A-Z]\w+\/[^\s/]+\/\S+: /.test(text) ? "Correct the object. Monitors has the steps of each" : "";
  return h("li", {}, title, h("p", {}, capitalised(cause)), fix(component?.fix || ownFix || ofMonitors));
}
