// Chromium, as CHROMIUM names it or as PATH has it. With CONSOLE_SCREENSHOTS, that directory gets a picture of each view.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { setup } from "./setup.js";

const onPath = process.env.PATH.split(":").map((directory) => join(directory, "chromium"));
const pictures = process.env.CONSOLE_SCREENSHOTS;
export const MAIN = `#/clusters/${setup.namespace}/main`;

export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
export const go = (page, address) => page.goto(new URL(address, page.url()).href);

/** Every view must fit a narrow window, and every control have a name. */
export async function inspect(page, name) {
  const looks = { narrow: [390, "light"], dark: [1280, "dark"], light: [1280, "light"] };
  for (const [look, [width, colorScheme]] of Object.entries(looks)) {
    await page.setViewportSize({ width, height: 760 });
    await page.emulateMedia({ colorScheme });
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, `${name} is too wide`);
    if (pictures) await page.screenshot({ path: join(pictures, `${name}-${look}.png`), fullPage: true });
  }
  const controls = await page.locator("body").ariaSnapshot();
  assert.doesNotMatch(controls, /- (button|link|textbox|searchbox|combobox|checkbox)(:|$)/m, name);
}

/** It fails on any script error, breach of the policy, or request to another server. */
export async function drive(scenario) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    args: ["--no-proxy-server"],
  });
  const [faults, pages] = [[], []];
  async function open(url, options = {}) {
    const page = await (await browser.newContext({ ignoreHTTPSErrors: true, ...options })).newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    pages.push(page);
    await page.goto(url);
    return page;
  }
  async function signIn(user, address = "") {
    const page = await open(`${setup.url}/ui/${address}`);
    await page.getByLabel("Kubernetes token").fill(setup.tokens[user]);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    return page;
  }
  try {
    await scenario({ open, signIn });
  } catch (error) {
    console.error(faults, await pages.at(-1)?.locator("body").ariaSnapshot());
    throw error;
  } finally {
    await browser.close();
  }
  assert.deepEqual(faults, []);
}
