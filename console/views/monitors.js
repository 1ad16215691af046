// Monitors and rules, searched and paged by the server.

import { call } from "../api/client.js";
import { below, parameter, setParameters } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalised, number, when } from "../lib/format.js";
import { badge, button, empty, hint, notes, table } from "../parts/basics.js";
import { pagedList } from "../parts/list.js";
import { monitor, monitorBadge } from "./monitor.js";

/** @import { ClusterId } from "../api/client.js" */
/** @import { ListMonitorsResponse, Monitor, MonitorState } from "../api/schema.js" */
/** @import { Page } from "../main.js" */
/** @import { Filter } from "../parts/list.js" */

const KINDS = ["ServiceMonitor", "PodMonitor", "Probe", "ScrapeConfig", "PrometheusRule", "AlertmanagerConfig"];
/** @type {Array<[string, string, MonitorState?]>} */
const STATES = [
  ["", "Any"],
  ["unhealthy", "Needs attention"],
  ["active", "Active", "MONITOR_STATE_ACTIVE"],
  ["stale", "Stale", "MONITOR_STATE_STALE"],
  ["rejected", "Rejected", "MONITOR_STATE_REJECTED"],
  ["not-selected", "Not selected", "MONITOR_STATE_NOT_SELECTED"],
];
/** A list of many monitors takes the server seconds to make, and then moments to search. */
const MAX_AGE_SECONDS = 30;

/**
 * A team must name one of its namespaces, so it starts in the first.
 * @param {Page} page
 * @returns {Promise<Filter>}
 */
export async function namespaceFilter({ cluster, rights, signal }) {
  // The list only helps with typing, so the view does without it.
  const { namespaces } = await call("ListMonitorNamespaces", cluster, signal).catch(() => ({ namespaces: [] }));
  const filter = { name: "namespace", label: "Namespace" };
  if (!rights.get) {
    if (!parameter("namespace") && !signal.aborted) setParameters({ namespace: namespaces[0] ?? "" });
    return { ...filter, suggestions: namespaces };
  }
  const all = [...new Set(["", ...namespaces, parameter("namespace")])];
  return { ...filter, choices: all.map((name) => [name, name || "All"]) };
}

/** @param {Monitor} monitor */
function targets({ jobs, targets }) {
  if (!targets) return jobs > 0 && "unknown";
  const { up, total } = targets;
  return badge(total > 0 && up === total ? "good" : up > 0 ? "warn" : "bad", `${number(up)} of ${number(total)}`);
}

/** @param {Monitor} monitor */
function rules({ rules, failingRules }) {
  const failing = failingRules?.names.length;
  return failing ? badge("bad", `${failing} of ${number(rules)} fail`) : rules > 0 && number(rules);
}

/**
 * @param {ClusterId} cluster
 * @param {Monitor} monitor
 */
function row(cluster, monitor) {
  const { kind, namespace, name, message, trouble, warnings } = monitor;
  const said = [message, trouble, ...warnings].filter(Boolean).map(capitalised).join(". ");
  return [
    [h("a", { href: below(cluster, ["monitors", kind, namespace, name]) }, name), hint(`${kind} in ${namespace}`)],
    monitorBadge(monitor),
    targets(monitor),
    rules(monitor),
    said && h("span", { class: "clamp" }, said),
  ];
}

/** @param {Page} page */
export async function monitors(page) {
  if (page.parts.length > 0) return monitor(page);
  const { cluster, signal } = page;
  let maxAgeSeconds = MAX_AGE_SECONDS;
  const renew = () => {
    maxAgeSeconds = 1;
    void list.refresh();
  };
  /**
   * @param {ListMonitorsResponse} reply
   * @param {boolean} isFiltered
   */
  function render(reply, isFiltered) {
    const rows = reply.monitors.map((monitor) => row(cluster, monitor));
    const none = isFiltered
      ? empty("Nothing matches", "Try fewer words, or another filter.")
      : empty("No monitors or rules", "Apply a ServiceMonitor or a PrometheusRule, and it shows here.");
    const made = when(new Date(Date.now() - reply.ageSeconds * 1000).toISOString());
    return [
      notes(reply.notes),
      rows.length > 0 ? table(["Name", "State", "Targets up", "Rules", "Notes"], rows) : none,
      hint("Read ", made, ". ", button("Read again", renew, { class: "plain" })),
    ];
  }
  const list = pagedList({
    signal,
    noun: "object",
    everyMs: 10_000,
    filters: [
      { name: "search", label: "Search" },
      await namespaceFilter(page),
      { name: "kind", label: "Kind", choices: ["", ...KINDS].map((kind) => [kind, kind || "Any"]) },
      { name: "state", label: "State", choices: STATES.map(([value, text]) => [value, text]) },
    ],
    load(paging, signal) {
      const filters = {
        search: parameter("search"),
        monitorNamespace: parameter("namespace"),
        kind: parameter("kind"),
        states: STATES.flatMap(([value, , state]) => (value === parameter("state") && state) || []),
        unhealthy: parameter("state") === "unhealthy",
      };
      const request = { ...cluster, ...filters, ...paging, maxAgeSeconds };
      maxAgeSeconds = MAX_AGE_SECONDS;
      return call("ListMonitors", request, signal);
    },
    render,
  });
  return list.element;
}
