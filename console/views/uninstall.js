// Says what an uninstall keeps, and asks for the cluster's name before a purge.

import { ApiError, Code, call } from "../api/client.js";
import { below } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { badge, card, field, hint, table } from "../parts/basics.js";
import { form } from "../parts/forms.js";

/** @import { Page } from "../main.js" */

/** @param {Page} page */
export async function uninstall({ cluster, signal }) {
  const { volumes, hasBucket } = await call("ListVolumes", cluster, signal);
  const purge = h("input", { type: "checkbox", change: update });
  const typed = h("input", { autocomplete: "off", spellcheck: "false" });
  const confirmation = field(`Type ${cluster.name} to confirm`, typed, "Deleted volumes can't be brought back.");
  const kept = h("div");

  function update() {
    const fate = () => (purge.checked ? badge("bad", "Deleted") : badge("good", "Kept"));
    const rows = volumes.map(({ claim, component, size }) => [claim, component, size, fate()]);
    fill(kept, rows.length > 0 ? table(["Volume", "Of", "Size", "Will be"], rows) : hint("It has no volumes."));
    confirmation.element.hidden = !purge.checked;
  }

  async function submit() {
    if (purge.checked && typed.value !== cluster.name) {
      throw new ApiError(Code.invalid, "", [{ field: "name", description: `must be ${cluster.name}` }]);
    }
    await call("UninstallCluster", { ...cluster, purge: purge.checked });
    location.hash = below(cluster);
  }

  update();
  const content = [
    h("p", {}, "Scraping and alerting stop. The pods, the configuration, its credentials and its history are removed."),
    h(
      "ul",
      {},
      h("li", {}, "Monitors, rules and the Secrets that you made are kept."),
      hasBucket && h("li", {}, "The bucket and its samples are kept, also by a purge."),
      h("li", {}, "Volumes that are kept are used again by a cluster of the same name."),
    ),
    kept,
    field("Purge: delete the volumes too, with every sample on them", purge).element,
    confirmation.element,
  ];
  const beside = h("a", { class: "button", href: below(cluster) }, "Cancel");
  const fields = { name: confirmation };
  return card(
    `Uninstall ${cluster.name}`,
    form({ content, verb: "Uninstall", submit, fields, isDangerous: true, beside }),
  );
}
