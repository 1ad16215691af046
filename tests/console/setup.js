// What the end-to-end test has made for these scripts: addresses, tokens and names.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

export const setup = JSON.parse(process.env.CONSOLE_SETUP);

// The only way out of this script's network.
const relay = createServer((inner) => {
  const outer = connect(process.env.RELAY_SOCKET).unref();
  pipeline(inner.unref(), outer, inner, () => {});
});
await once(relay.listen(Number(process.env.RELAY_PORT), "127.0.0.1").unref(), "listening");

/** Stands in a label and an annotation, both written by a tenant. */
export const MARKUP = "<img src=x onerror=alert(1)>";

export async function eventually(attempt) {
  for (const end = Date.now() + 90_000; ; await sleep(500)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}
