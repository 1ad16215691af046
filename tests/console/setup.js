// What the end-to-end test has made for these scripts: addresses, tokens and names.

import { setTimeout as sleep } from "node:timers/promises";

export const setup = JSON.parse(process.env.CONSOLE_SETUP);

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
