// Asks for a token.

import { ApiError, Code, call } from "../api/client.js";
import { signIn, signOut, token } from "../api/token.js";
import { reload } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { empty, field, hint, notice } from "../parts/basics.js";
import { form } from "../parts/forms.js";

/** @param {string} description */
const badToken = (description) => new ApiError(Code.invalid, description, [{ field: "token", description }]);

/** @param {ApiError} refusal */
export function signInPage(refusal) {
  // That command takes its own key, and nothing else.
  if (refusal.message.includes("narthex ui")) return empty("This needs its key", capitalised(refusal.message));
  const input = h("input", { type: "password", autocomplete: "off", required: true, autofocus: true });
  const entry = field("Kubernetes token", input, "It stays in this tab, and goes only to Narthex.");
  async function submit() {
    const typed = input.value.trim().replace(/^Bearer\s+/i, "");
    if (!/^[!-~]+$/.test(typed)) throw badToken("must be one word of ASCII");
    signIn(typed);
    await call("GetCaller", {}).catch((error) => {
      signOut();
      throw error.code === Code.signedOut ? badToken(error.message) : error;
    });
    reload();
  }
  const expired = token() && notice("warn", capitalised(refusal.message));
  return h(
    "section",
    { class: "card narrow" },
    h("h1", {}, "Sign in"),
    form({ content: [expired, entry.element], verb: "Sign in", submit, fields: { token: entry } }),
    hint(h("code", {}, "kubectl create token NAME"), " makes one. ", h("code", {}, "narthex ui"), " needs none."),
  );
}
