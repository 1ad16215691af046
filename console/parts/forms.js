// Forms that call the API, on the page or in a dialog.

import { ApiError, Code } from "../api/client.js";
import { fill, h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { actions, button, notice } from "./basics.js";

/** @import { Content } from "../lib/dom.js" */
/**
 * @typedef {object} Form
 * @property {Content} content
 * @property {string} verb The text of its button.
 * @property {() => Promise<unknown>} submit
 * @property {Record<string, { setError: (message: string) => void }>} [fields] By the API's name for each.
 * @property {boolean} [isDangerous]
 * @property {Content} [beside] Further buttons.
 */

/** @param {ApiError} error */
export function refusal({ code, message }) {
  if (code === Code.signedOut) return notice("bad", "Your token is no longer accepted. Reload to sign in again.");
  const doubt = code === Code.lost && " It may or may not have got the request.";
  return notice("bad", capitalised(message), doubt);
}

/** @param {Form} form */
export function form({ content, verb, submit, fields = {}, isDangerous, beside }) {
  const outcome = h("div");
  const go = h("button", { class: isDangerous ? "danger" : "primary" }, verb);
  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    fill(outcome);
    Object.values(fields).forEach((field) => field.setError(""));
    try {
      await submit();
    } catch (caught) {
      const error = ApiError.of(caught);
      const places = error.faults.map((fault) => fields[fault.field.replace(/\[.*/, "")]);
      error.faults.forEach((fault, index) => places[index]?.setError(fault.description));
      if (places.length === 0 || places.includes(undefined)) fill(outcome, refusal(error));
      const first = element.querySelector("[aria-invalid]");
      if (first instanceof HTMLElement) first.focus();
    }
    go.ariaBusy = null;
  }
  const element = h("form", { class: "stack", submit: send }, content, outcome, actions(go, beside));
  return element;
}

/**
 * It closes on Escape, and when the view changes.
 * @param {string} title
 * @param {(close: () => void) => Content} content
 */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title });
  element.addEventListener("close", () => element.remove());
  const close = () => element.close();
  fill(element, h("h2", {}, title), content(close));
  addEventListener("hashchange", close, { once: true });
  document.body.append(element);
  element.showModal();
}

/**
 * @param {string} title
 * @param {Form} question
 */
export function ask(title, question) {
  dialog(title, (close) =>
    form({ ...question, submit: () => question.submit().then(close), beside: button("Cancel", close) }),
  );
}
