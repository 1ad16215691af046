// The first page: every cluster that the caller may see, or a team's own namespaces.

import { call } from "../api/client.js";
import { address, below } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalised, counted, number } from "../lib/format.js";
import { empty, hint, notes } from "../parts/basics.js";
import { stateBadges } from "../parts/health.js";
import { polled } from "../parts/live.js";

/** @import { ClusterStatus } from "../api/schema.js" */
/** @import { Page } from "../main.js" */

/** @param {ClusterStatus} status */
function tile(status) {
  const { namespace, name, components, monitors, members, problems } = status;
  const facts = [
    components.length > 0 && `${components.filter((it) => it.ready).length} of ${components.length} components ready`,
    components.length > 0 && monitors && counted(monitors.active, "active monitor"),
    members && `${number(members.sending)} of ${counted(members.total, "member")} sending`,
  ];
  return h(
    "a",
    { class: "card tile", href: below(status) },
    h("h2", {}, h("span", { class: "hint" }, `${namespace} / `), name),
    stateBadges(status),
    hint(facts.filter(Boolean).join(" · ")),
    problems[0] && h("p", { class: "clamp" }, capitalised(problems[0])),
  );
}

/** @param {Page} page */
async function teamHome({ cluster, rights, signal }) {
  const found = await call("ListMonitorNamespaces", cluster, signal);
  /** @param {string} namespace */
  const tile = (namespace) =>
    h("a", { class: "card tile", href: below(cluster, ["monitors"], { namespace }) }, h("h2", {}, namespace));
  const none = empty(
    "Nothing here is yours yet",
    h("p", {}, "You may read no cluster, and no namespace that has monitors or rules. Ask for a role that allows it."),
    h("a", { href: below(cluster, ["monitors"]) }, "Name a namespace yourself"),
  );
  return [
    h("header", { class: "heading" }, h("h1", {}, "Your namespaces")),
    notes(found.notes),
    found.namespaces.length > 0 ? h("div", { class: "tiles" }, found.namespaces.map(tile)) : none,
    rights.listMembers && h("a", { href: below(cluster, ["members"]) }, "The hub's members"),
  ];
}

/** @param {Page} page */
export async function clusters(page) {
  const { cluster, rights, installNamespaces, signal } = page;
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const { clusters } = await call("ListClusters", {}, signal);
    // A role may name the one cluster that it can read, and then can't list.
    const named = rights.get && !rights.list && (await call("GetClusterStatus", cluster, signal)).status;
    return named ? [named, ...clusters] : clusters;
  }
  const mayInstall = installNamespaces.length > 0;
  if (!rights.get && !rights.list && !mayInstall && (await load(signal)).length === 0) return teamHome(page);
  const none = () => empty("No clusters", mayInstall ? "Install one to start monitoring." : "None is installed.");
  const render = (/** @type {ClusterStatus[]} */ all) =>
    all.length > 0 ? h("div", { class: "tiles" }, all.map(tile)) : none();
  const install = mayInstall && h("a", { class: "button primary", href: address(["install"]) }, "Install");
  return [
    h("header", { class: "heading" }, h("h1", {}, "Clusters"), install),
    polled(signal, 3000, load, render).element,
  ];
}
