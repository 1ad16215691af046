// Alerts, and the silences that hold them back.

import { call } from "../api/client.js";
import { parameter } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalised, when } from "../lib/format.js";
import { badge, button, chips, empty, field, hint, notes, table } from "../parts/basics.js";
import { ask } from "../parts/forms.js";
import { pagedList } from "../parts/list.js";

/** @import { ClusterId } from "../api/client.js" */
/** @import { Alert, Silence } from "../api/schema.js" */
/** @import { Page } from "../main.js" */
/** @import { Tone } from "../parts/basics.js" */

const STATES = ["", "firing", "pending", "silenced", "inhibited"];
/** @type {Record<string, Tone>} */
const TONES = { firing: "bad", pending: "warn", active: "good" };
const SEARCH = { name: "search", label: "Search" };

/** @param {string} state */
const stateBadge = (state) => badge(TONES[state] ?? "quiet", capitalised(state));

/** @param {string} text */
const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/**
 * @param {ClusterId} cluster
 * @param {Record<string, string>} labels
 * @param {() => unknown} done
 */
function askToSilence(cluster, labels, done) {
  const lines = Object.entries(labels).map(
    ([name, value]) => `${/^\w+$/.test(name) ? name : quoted(name)}=${quoted(value)}`,
  );
  const matchers = h("textarea", { rows: Math.max(lines.length, 3), spellcheck: "false" }, lines.sort().join("\n"));
  const [duration, comment] = [h("input", { value: "2h" }), h("input", { autofocus: lines.length > 0 })];
  const fields = {
    matchers: field("Matchers", matchers, 'One on each line, such as alertname="Watchdog".'),
    duration: field("Duration", duration),
    comment: field("Reason", comment),
  };
  async function submit() {
    const given = matchers.value.split("\n").filter((line) => line.trim());
    await call("AddSilence", { ...cluster, matchers: given, duration: duration.value.trim(), comment: comment.value });
    done();
  }
  ask("Add a silence", { content: Object.values(fields).map((it) => it.element), verb: "Silence", fields, submit });
}

/** @param {Page} page */
export function alerts({ cluster, rights, signal }) {
  /** @param {Alert} alert */
  function row({ state, labels, annotations, since }) {
    const { alertname, ...others } = labels;
    const about = { "aria-label": `Silence ${Object.values(labels).join(" ")}` };
    const silence = button("Silence", () => askToSilence(cluster, labels, list.refresh), about);
    return [
      stateBadge(state),
      [h("strong", {}, alertname), hint(annotations.summary ?? annotations.description)],
      chips(others),
      when(since),
      rights.addSilences && state !== "silenced" && silence,
    ];
  }
  const list = pagedList({
    signal,
    noun: "alert",
    everyMs: 5000,
    filters: [SEARCH, { name: "state", label: "State", choices: STATES.map((it) => [it, capitalised(it || "any")]) }],
    load: (paging, signal) =>
      call("ListAlerts", { ...cluster, ...paging, search: parameter("search"), state: parameter("state") }, signal),
    render: (reply, isFiltered) => [
      notes(reply.notes),
      reply.alerts.length > 0
        ? table(["State", "Alert", "Labels", "Since", ""], reply.alerts.map(row))
        : empty(isFiltered ? "Nothing matches" : "No alert fires or is pending"),
    ],
  });
  return list.element;
}

/** @param {Page} page */
export function silences({ cluster, rights, signal }) {
  /** @param {Silence} silence */
  function row({ id, state, matchers, ends, author, comment }) {
    const shown = () => h("span", { class: "chips" }, ...matchers.map((matcher) => h("code", {}, matcher)));
    const submit = () => call("ExpireSilence", { ...cluster, id }).then(() => void list.refresh());
    const content = () => [h("p", {}, "The alerts that match notify again."), shown()];
    const expire = () => ask("Expire this silence?", { content: content(), verb: "Expire", submit });
    const action = rights.expireSilences && button("Expire", expire, { "aria-label": `Expire ${matchers.join(", ")}` });
    return [stateBadge(state), shown(), [h("p", {}, comment), hint(author)], when(ends), action];
  }
  const list = pagedList({
    signal,
    noun: "silence",
    everyMs: 5000,
    filters: [SEARCH],
    load: (paging, signal) => call("ListSilences", { ...cluster, ...paging, search: parameter("search") }, signal),
    render: (reply, isFiltered) => [
      notes(reply.notes),
      reply.silences.length > 0
        ? table(["State", "Matchers", "Reason", "Ends", ""], reply.silences.map(row))
        : empty(isFiltered ? "Nothing matches" : "No silences"),
      rights.addSilences &&
        h(
          "div",
          {},
          button("Add a silence", () => askToSilence(cluster, {}, () => void list.refresh())),
        ),
    ],
  });
  return list.element;
}
