// An administrator looks at everything.

import assert from "node:assert/strict";
import { MAIN, drive, follow, go, inspect, press, see } from "./browser.js";
import { MARKUP, setup } from "./setup.js";

await drive(async ({ signIn }) => {
  const page = await signIn("admin");
  await see(page, "components ready");
  await inspect(page, "clusters");
  await page.getByRole("link", { name: /main/ }).click();
  await see(page, "Check the version, the registry");
  const link = page.getByRole("link", { name: "Prometheus" });
  assert.equal(await link.getAttribute("href"), "https://ops.example.test/prom");
  await inspect(page, "overview");
  await press(page, "Alertmanager");
  await see(page, "port-forward service/main-alertmanager 9093");
  await page.keyboard.press("Escape");

  await follow(page, "Monitors");
  await page.getByLabel("Namespace").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type(`${setup.namespace}/filler`);
  await see(page, /^60 objects$/);
  await press(page, "Next");
  await see(page, "filler-59");
  await page.reload();
  await see(page, "filler-59");
  await page.getByLabel("Search").fill("no such name");
  await see(page, "Nothing matches");
  await page.getByLabel("Search").fill("");
  await page.getByLabel("Namespace").selectOption(setup.shop);
  await see(page, /^4 objects$/);
  await see(page, "0 of 1");
  await inspect(page, "monitors");
  await page.getByLabel("State").selectOption("Rejected");
  await see(page, /^1 object$/);
  await follow(page, "broken");
  await page.getByRole("heading", { name: /^Valid ?: failed$/ }).waitFor();

  await go(page, `${MAIN}/monitors/ServiceMonitor/${setup.shop}/payments`);
  await page.getByRole("list", { name: "Steps" }).getByText("Nothing listens there").waitFor();
  await see(page, /^1 target$/);
  await inspect(page, "explain");

  await follow(page, "Series");
  await see(page, `ServiceMonitor in ${setup.shop}`);
  await inspect(page, "series");

  await follow(page, "Alerts");
  await see(page, MARKUP);
  assert.equal(await page.locator("main img").count(), 0);
  await inspect(page, "alerts");
  await page.getByRole("button", { name: /^Silence .*CheckoutSlow/ }).click();
  await press(page, "Silence");
  await see(page, "Must say why");
  await page.getByLabel("Reason").fill("A known fault");
  await page.keyboard.press("Enter");
  await page.getByRole("cell", { name: "Silenced" }).waitFor();
  await follow(page, "Silences");
  await see(page, "A known fault");
  await inspect(page, "silences");
  await page.getByRole("button", { name: /^Expire / }).click();
  await press(page, "Expire");
  await see(page, "No silences");

  await follow(page, "Members");
  await page.getByRole("row", { name: /east Sending/ }).waitFor();
  await press(page, "Invite a member");
  await page.getByLabel("Name").fill("east");
  await press(page, "Invite");
  await see(page, "Is a member already");
  await page.getByLabel("Name").fill("west");
  await press(page, "Invite");
  assert.match(await page.getByLabel("Token").inputValue(), /^\S{100,}$/);
  await inspect(page, "invitation");
  await press(page, "Done");
  await page.getByRole("row", { name: /west.* Invited/ }).waitFor();
  await inspect(page, "members");
  for (const [verb, state] of [
    ["Suspend", "Suspended"],
    ["Revoke", "Revoked"],
  ]) {
    await press(page, `${verb} east`);
    await press(page, verb);
    await page.getByRole("row", { name: new RegExp(`east.* ${state}`) }).waitFor();
  }

  await page.getByLabel("Theme").selectOption("Dark");
  await page.reload();
  await see(page, "east");
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
});
