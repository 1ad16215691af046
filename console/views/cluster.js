// One cluster's heading and tabs, around the view that the address names.

import { ApiError, Code } from "../api/client.js";
import { below } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { empty } from "../parts/basics.js";
import { failure } from "../parts/live.js";
import { alerts, silences } from "./alerts.js";
import { configure } from "./configure.js";
import { history } from "./history.js";
import { members } from "./members.js";
import { monitors } from "./monitors.js";
import { overview } from "./overview.js";
import { series } from "./series.js";
import { uninstall } from "./uninstall.js";

/** @import { Rights } from "../api/schema.js" */
/** @import { Page, View } from "../main.js" */

/** @type {Array<{ part: string, tab?: string, right?: keyof Rights, view: View }>} */
const VIEWS = [
  { part: "", tab: "Overview", right: "get", view: overview },
  { part: "monitors", tab: "Monitors", view: monitors },
  { part: "series", tab: "Series", view: series },
  { part: "alerts", tab: "Alerts", right: "get", view: alerts },
  { part: "silences", tab: "Silences", right: "get", view: silences },
  { part: "members", tab: "Members", right: "listMembers", view: members },
  { part: "configuration", tab: "Configuration", right: "get", view: configure },
  { part: "history", tab: "History", right: "get", view: history },
  { part: "uninstall", right: "delete", view: uninstall },
];

/**
 * @param {Page} page
 * @param {(typeof VIEWS)[number] | undefined} chosen
 */
async function content(page, chosen) {
  if (!chosen) return empty("No such page");
  if (chosen.right && !page.rights[chosen.right]) {
    return failure(new ApiError(Code.denied, "Your roles don't allow it. Ask whoever runs this cluster."));
  }
  try {
    return await chosen.view(page);
  } catch (caught) {
    const error = ApiError.of(caught);
    if ([Code.notFound, Code.denied, Code.invalid, Code.precondition].includes(error.code)) return failure(error);
    throw error;
  }
}

/** @param {Page} page */
export async function clusterPage(page) {
  const { cluster, rights } = page;
  const [first = "", ...parts] = page.parts;
  const offered = VIEWS.filter(({ tab, right }) => tab && (!right || rights[right]));
  const tabs = offered.map(({ part, tab }) =>
    h("a", { href: below(cluster, part ? [part] : []), "aria-current": part === first && "page" }, tab),
  );
  const title = h("h1", {}, h("span", { class: "hint" }, `${cluster.namespace} / `), cluster.name);
  const chosen = VIEWS.find(({ part }) => part === first);
  return [
    h("header", { class: "heading" }, title),
    h("nav", { class: "tabs", "aria-label": "This cluster" }, tabs),
    h("div", { class: "stack" }, await content({ ...page, parts }, chosen)),
  ];
}
