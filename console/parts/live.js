// A region that keeps itself current, with its states for loading, forbidden and a lost connection.

import { ApiError, Code, call, watchStatus } from "../api/client.js";
import { reload } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { capitalised, when } from "../lib/format.js";
import { empty, hint, notice } from "./basics.js";

/** @import { ClusterId } from "../api/client.js" */
/** @import { ClusterStatus } from "../api/schema.js" */
/** @import { Content } from "../lib/dom.js" */

const RETRY_MS = 2000;
/** What was shown before one of these is wrong now, and not just old. */
const VERDICTS = new Map([
  [Code.denied, "You don't have access to this"],
  [Code.notFound, "Not found"],
  [Code.invalid, "That can't be asked"],
  [Code.precondition, "Not available"],
]);

export const loading = () => h("div", { class: "loading", role: "status" }, "Loading…");

/** @param {ApiError} error */
export function failure({ code, message }) {
  const title = VERDICTS.get(code) ?? (code === Code.lost ? "Connection lost" : "No answer");
  return empty(title, h("p", {}, capitalised(message)), !VERDICTS.has(code) && hint("Trying again…"));
}

/**
 * Ends early on abort, and not before the page is visible.
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export async function pause(ms, signal) {
  const over = AbortSignal.any([signal, AbortSignal.timeout(ms)]);
  if (!over.aborted) await new Promise((resolve) => over.addEventListener("abort", resolve));
  if (document.hidden && !signal.aborted) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * @template Data
 * @param {(data: Data) => Content} render
 */
function region(render) {
  const [banner, body] = [h("div"), h("div", { class: "stack" }, loading())];
  let [shown, seenAt, lastFailure] = ["", "", ""];
  return {
    element: h("div", { class: "stack" }, banner, body),
    /** @param {Data} data */
    show(data) {
      const text = JSON.stringify(data);
      if (text !== shown) fill(body, render(data));
      [shown, seenAt, lastFailure] = [text, new Date().toISOString(), ""];
      fill(banner);
      body.classList.remove("outdated");
    },
    /** @param {ApiError} error */
    fail(error) {
      if (error.code === Code.signedOut) reload();
      if (error.message === lastFailure) return;
      lastFailure = error.message;
      if (VERDICTS.has(error.code)) shown = "";
      const title = h("strong", {}, error.code === Code.lost ? "Connection lost. " : "No answer. ");
      const age = [" What you see was read ", when(seenAt), ", and may have changed. Trying again…"];
      fill(banner, shown && notice("bad", title, capitalised(error.message), age));
      body.classList.toggle("outdated", shown !== "");
      if (!shown) fill(body, failure(error));
    },
  };
}

/**
 * Asks again and again. `refresh` drops a request that is under way, and asks now.
 * @template Data
 * @param {AbortSignal} signal
 * @param {number} everyMs
 * @param {(signal: AbortSignal) => Promise<Data>} load
 * @param {(data: Data) => Content} render
 */
export function polled(signal, everyMs, load, render) {
  const { element, show, fail } = region(render);
  let round = new AbortController();
  async function refresh() {
    round.abort();
    round = new AbortController();
    const ending = AbortSignal.any([signal, round.signal]);
    element.ariaBusy = "true";
    while (!ending.aborted) {
      let wait = everyMs;
      try {
        const data = await load(ending);
        if (!ending.aborted) show(data);
      } catch (caught) {
        const error = ApiError.of(caught);
        if (!ending.aborted) fail(error);
        if (!VERDICTS.has(error.code)) wait = RETRY_MS;
      }
      if (!ending.aborted) element.ariaBusy = null;
      await pause(wait, ending);
    }
  }
  void refresh();
  return { element, refresh };
}

/**
 * A hidden tab gives up its stream, because a browser has only six connections for each server.
 * @param {AbortSignal} signal
 * @param {ClusterId} cluster
 * @param {boolean} mayWatch
 * @param {(status: ClusterStatus | undefined) => Content} render
 */
export function watched(signal, cluster, mayWatch, render) {
  const read = async (/** @type {AbortSignal} */ signal) => (await call("GetClusterStatus", cluster, signal)).status;
  if (!mayWatch) return polled(signal, RETRY_MS, read, render).element;
  const { element, show, fail } = region(render);
  async function follow() {
    while (!signal.aborted) {
      const hidden = new AbortController();
      const ending = AbortSignal.any([signal, hidden.signal]);
      document.addEventListener("visibilitychange", () => hidden.abort(), { signal: ending });
      await watchStatus(cluster, ending, show).catch((error) => ending.aborted || fail(ApiError.of(error)));
      const wait = ending.aborted ? 0 : RETRY_MS;
      hidden.abort();
      await pause(wait, signal);
    }
  }
  void follow();
  return element;
}
