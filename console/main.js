// Finds the view for an address, and who is looking at it.

import { ApiError, Code, call } from "./api/client.js";
import { keepKey } from "./api/token.js";
import { address, current, parameter, setParameters } from "./lib/address.js";
import { fill, h } from "./lib/dom.js";
import { updateTimes } from "./lib/format.js";
import { empty } from "./parts/basics.js";
import { failure, loading, pause } from "./parts/live.js";
import { buildShell } from "./parts/shell.js";
import { clusterPage } from "./views/cluster.js";
import { clusters } from "./views/clusters.js";
import { install } from "./views/configure.js";
import { signInPage } from "./views/sign-in.js";

/** @import { ClusterId } from "./api/client.js" */
/** @import { Rights } from "./api/schema.js" */
/** @import { Content } from "./lib/dom.js" */
/**
 * @typedef {object} Page
 * @property {ClusterId} cluster The one in the address, or else the server's default.
 * @property {Rights} rights On that cluster.
 * @property {string[]} installNamespaces
 * @property {string[]} parts What is left of the address.
 * @property {AbortSignal} signal Aborts when the view is left.
 */
/** @typedef {(page: Page) => Content | Promise<Content>} View */

const RETRY_MS = 2000;
const { main, showUser } = buildShell();
let visit = new AbortController();

/** @type {View} */
const nowhere = () => empty("No such page", h("a", { href: address([]) }, "Go to the clusters"));

/** @param {AbortSignal} signal */
async function draw(signal) {
  const [first, namespace, name, ...parts] = current().parts;
  const isCluster = first === "clusters" && name !== undefined;
  const caller = await call("GetCaller", isCluster ? { namespace, name } : {}, signal);
  const { user, rights, installNamespaces } = caller;
  if (!rights) throw new ApiError(Code.lost, "The server's answer has no rights.");
  showUser(user);
  const view = isCluster ? clusterPage : first === undefined ? clusters : first === "install" ? install : nowhere;
  return view({
    cluster: { namespace: caller.namespace, name: caller.name },
    rights,
    installNamespaces,
    parts,
    signal,
  });
}

async function route() {
  if (parameter("key")) {
    keepKey(parameter("key"));
    setParameters({ key: "" });
  }
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const slow = setTimeout(() => signal.aborted || fill(main, loading()), 150);
  for (let isDone = false; !isDone; await pause(RETRY_MS, signal)) {
    /** @type {Content} */
    let content;
    try {
      content = await draw(signal);
      isDone = true;
    } catch (caught) {
      const error = ApiError.of(caught);
      isDone = error.code === Code.signedOut;
      if (isDone) showUser("");
      content = isDone ? signInPage(error) : failure(error);
    }
    clearTimeout(slow);
    if (signal.aborted) return;
    fill(main, content);
    const names = [...main.querySelectorAll("[aria-current=page], h1")].map((it) => it.textContent).reverse();
    document.title = [...names, "Narthex"].join(" · ");
    const start = main.querySelector("[autofocus]");
    if (start instanceof HTMLElement) start.focus();
    else if (document.activeElement === document.body) main.focus({ preventScroll: true });
  }
}

addEventListener("hashchange", route);
setInterval(updateTimes, 1000);
void route();
