// A cluster's state, problems and components, as they change.

import { call } from "../api/client.js";
import { address, below, parameter } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { actions, button, card, empty, hint, notice, table } from "../parts/basics.js";
import { dialog } from "../parts/forms.js";
import { componentBadge, isStalled, problem, stateBadges } from "../parts/health.js";
import { watched } from "../parts/live.js";

/** @import { ClusterStatus, Link } from "../api/schema.js" */
/** @import { Content } from "../lib/dom.js" */
/** @import { Page } from "../main.js" */

const PROGRAMS = new Map([
  ["prometheus", "Prometheus"],
  ["thanos-query", "Thanos Query"],
  ["alertmanager", "Alertmanager"],
  ["grafana", "Grafana"],
]);

/**
 * @param {string} namespace
 * @param {Link} link
 */
function linkTo(namespace, { component, url, service, port, path }) {
  const name = PROGRAMS.get(component) ?? component;
  if (/^https?:\/\//i.test(url)) {
    return h("a", { class: "button outward", href: url, target: "_blank", rel: "noreferrer" }, name);
  }
  const local = `http://localhost:${port}${path}/`;
  /** @param {() => void} close */
  const howTo = (close) => [
    h("p", {}, "It has no address outside the cluster. Give it an externalUrl, or forward its port:"),
    h("pre", {}, `kubectl -n ${namespace} port-forward service/${service} ${port}`),
    h("p", {}, "Then open ", h("a", { href: local, target: "_blank", rel: "noreferrer" }, local), "."),
    actions(button("Close", close)),
  ];
  return button(name, () => dialog(`Open ${name}`, howTo));
}

/**
 * After a change from this console, whose revision is in the address.
 * @param {ClusterStatus} status
 */
function progress(status) {
  const { state, revision, components, conditions } = status;
  const applied = parameter("applied");
  if (!applied || Number(revision) < Number(applied) || state === "INSTALL_STATE_UNINSTALLING") return null;
  if (revision !== applied) return notice("warn", `Revision ${applied} was stored, and ${revision} has followed it.`);
  const current = conditions.filter((it) => it.observedGeneration === revision);
  const ready = current.length > 0 ? components.filter((it) => it.ready).length : 0;
  if (current.length > 0 && isStalled(status)) return notice("bad", `Revision ${applied} is stored, but held up.`);
  const isReady = current.some((it) => it.type === "Ready" && it.status === "True");
  if (state === "INSTALL_STATE_INSTALLED" && isReady) return notice("good", `Revision ${applied} is running.`);
  if (state === "INSTALL_STATE_NOT_INSTALLED") return notice("quiet", `Revision ${applied} runs no Prometheus.`);
  const bar = h("progress", { max: components.length + 1, value: ready, "aria-label": "Components that are ready" });
  return notice("busy", `Applying revision ${applied}…`, bar);
}

/**
 * @param {string} label
 * @param {Content} value
 * @param {Content} detail
 */
const figure = (label, value, detail) =>
  h("div", { class: "card figure" }, hint(label), h("div", { class: "value" }, value), hint(detail));

/** @param {ClusterStatus} status */
function figures(status) {
  const { version, revision, monitors, members, replicas } = status;
  const faulty = monitors && monitors.stale + monitors.rejected > 0;
  const faults = monitors && `${number(monitors.stale)} stale, ${number(monitors.rejected)} rejected`;
  const toFaults = faulty && h("a", { href: below(status, ["monitors"], { state: "unhealthy" }) }, faults);
  const isObserved = status.components.length > 0;
  const loaded = replicas.filter((it) => it.configLoaded === "True").length;
  return h(
    "div",
    { class: "figures" },
    figure("State", stateBadges(status), [`Revision ${revision}`, version && ` · Prometheus ${version}`]),
    isObserved && monitors && figure("Active monitors and rules", number(monitors.active), toFaults || faults),
    replicas.length > 0 && figure("Config", `${loaded} of ${replicas.length}`, "replicas are seen to have it"),
    members && figure("Members", `${number(members.sending)} of ${number(members.total)}`, "are sending"),
  );
}

/** @param {ClusterStatus} status */
function details(status) {
  const { state, problems, components, queryUrl } = status;
  const rows = components.map((it) => [
    h("strong", {}, it.name),
    componentBadge(it),
    it.desiredReplicas > 0 && `${it.readyReplicas} of ${it.desiredReplicas}`,
  ]);
  const isUnderWay = state === "INSTALL_STATE_UPDATING" || state === "INSTALL_STATE_UNINSTALLING";
  const list = h("ul", { class: "problems" }, ...problems.map((text) => problem(text, components)));
  const query = queryUrl && hint("Inside the cluster, query ", h("code", {}, queryUrl));
  return [
    progress(status),
    figures(status),
    problems.length > 0 && card(isUnderWay && !isStalled(status) ? "Under way" : "Problems", list),
    rows.length > 0 && card("Components", table(["Component", "State", "Pods ready"], rows), query),
  ];
}

/** @param {Page} page */
export function overview({ cluster, rights, signal }) {
  const links = h("div", { class: "actions" });
  let linked = "";
  /** @param {string} revision */
  async function showLinks(revision) {
    if (revision === linked) return;
    linked = revision;
    const found = await call("ListLinks", cluster, signal).catch(() => null);
    if (!found) linked = "";
    fill(links, found ? found.links.map((link) => linkTo(cluster.namespace, link)) : hint("Its links are unknown."));
  }
  /** @param {ClusterStatus | undefined} status */
  function render(status) {
    if (!status || (status.revision === "0" && status.state === "INSTALL_STATE_NOT_INSTALLED")) {
      const install = h("a", { class: "button primary", href: address(["install"], cluster) }, "Install");
      return empty("Not installed", rights.create && install);
    }
    if (status.state === "INSTALL_STATE_UNINSTALLING") return details(status);
    void showLinks(status.revision);
    const uninstall = h("a", { class: "button caution", href: below(cluster, ["uninstall"]) }, "Uninstall");
    return [h("div", { class: "heading" }, links, rights.delete && uninstall), details(status)];
  }
  return watched(signal, cluster, rights.watch, render);
}
