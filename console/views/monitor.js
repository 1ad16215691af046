// One monitor or rule: how far it gets, and its targets.

import { call } from "../api/client.js";
import { h } from "../lib/dom.js";
import { capitalised, stateName, when } from "../lib/format.js";
import { badge, button, card, chips, fix, hint, notes, table } from "../parts/basics.js";
import { pagedList } from "../parts/list.js";
import { polled } from "../parts/live.js";

/** @import { ExplainMonitorResponse, ListTargetsResponse, Monitor, Step, Target } from "../api/schema.js" */
/** @import { Page } from "../main.js" */
/** @import { Tone } from "../parts/basics.js" */

/** @type {Record<string, Tone>} */
const TONES = { Active: "good", Stale: "warn", Rejected: "bad", up: "good", down: "bad" };
const WITHOUT_TARGETS = ["PrometheusRule", "AlertmanagerConfig"];

/** @param {Monitor} monitor */
export const monitorBadge = ({ state }) => badge(TONES[stateName(state)] ?? "quiet", stateName(state));

/** @param {Step} step */
function step({ name, passed, detail, fix: remedy }) {
  const title = h("h3", {}, capitalised(name), h("span", { class: "unseen" }, passed ? ": passed" : ": failed"));
  return h("li", { class: passed ? "good" : "bad" }, title, h("p", {}, capitalised(detail)), fix(remedy));
}

/** @param {Target} target */
const row = ({ health, scrapeUrl, labels, lastScrape, error, fix: remedy }) => [
  badge(TONES[health] ?? "quiet", capitalised(health)),
  [h("p", {}, scrapeUrl), chips(labels)],
  when(lastScrape),
  error && [h("p", {}, error), fix(remedy)],
];

/** @param {ListTargetsResponse} reply */
const targets = (reply) => [
  notes(reply.notes),
  reply.targets.length > 0 ? table(["Health", "Target", "Scraped", "Error"], reply.targets.map(row)) : hint("None."),
];

/** @param {Page} page */
export function monitor({ cluster, parts, signal }) {
  const [kind = "", namespace, name] = parts;
  const request = { ...cluster, monitor: parts.join("/") };
  /** @param {ExplainMonitorResponse} reply */
  const render = ({ monitor, steps }) => [
    h(
      "div",
      { class: "heading" },
      h("h2", {}, h("span", { class: "hint" }, `${kind} ${namespace} / `), name, " ", monitor && monitorBadge(monitor)),
      button("Check again", () => void explained.refresh()),
    ),
    h("ol", { class: "steps", "aria-label": "Steps" }, steps.map(step)),
    notes(monitor?.warnings ?? []),
  ];
  const explained = polled(signal, 30_000, (signal) => call("ExplainMonitor", request, signal), render);
  if (WITHOUT_TARGETS.includes(kind)) return explained.element;
  const list = pagedList({
    signal,
    noun: "target",
    everyMs: 15_000,
    filters: [],
    load: (paging, signal) => call("ListTargets", { ...request, ...paging }, signal),
    render: targets,
  });
  return [explained.element, card("Targets", list.element)];
}
