// Which monitors bring the most series.

import { call } from "../api/client.js";
import { below, parameter } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { card, empty, hint, notes } from "../parts/basics.js";
import { pagedList } from "../parts/list.js";
import { namespaceFilter } from "./monitors.js";

/** @import { ClusterId } from "../api/client.js" */
/** @import { CountSeriesResponse, SeriesCount } from "../api/schema.js" */
/** @import { Page } from "../main.js" */

/**
 * @param {ClusterId} cluster
 * @param {CountSeriesResponse} reply
 */
function plot(cluster, reply) {
  const [most, all] = [Number(reply.counts[0]?.series) || 1, Number(reply.series) || 1];
  /** @param {SeriesCount} count */
  function line({ monitor, job, series, targets }) {
    const [kind, namespace, name] = monitor.split("/");
    const title = monitor ? h("a", { href: below(cluster, ["monitors", ...monitor.split("/")]) }, name) : job;
    const origin = `${monitor ? `${kind} in ${namespace}` : "A job of the cluster"} · ${counted(targets, "target")}`;
    const bar = h("span", { class: "bar" });
    bar.style.setProperty("--share", String(Number(series) / most));
    const share = (Number(series) / all).toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
    const value = h("div", { class: "amount" }, number(series), hint(share));
    return h("li", {}, h("div", {}, title, hint(origin)), bar, value);
  }
  return card(
    `${reply.partial ? "At least " : ""}${number(reply.series)} series`,
    hint("What the last scrape of each target kept. Recording rules and members' series are not counted."),
    h("ol", { class: "plot" }, reply.counts.map(line)),
  );
}

/** @param {Page} page */
export async function series(page) {
  const { cluster, signal } = page;
  return pagedList({
    signal,
    noun: "source",
    everyMs: 30_000,
    filters: [await namespaceFilter(page)],
    load: (paging, signal) =>
      call("CountSeries", { ...cluster, ...paging, monitorNamespace: parameter("namespace") }, signal),
    render: (reply) => [
      notes(reply.notes),
      reply.counts.length > 0 ? plot(cluster, reply) : empty("No series", "No monitor here has a target yet."),
    ],
  }).element;
}
