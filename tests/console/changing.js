// A cluster's life through `narthex ui`, which is stopped at the end.

import assert from "node:assert/strict";
import { drive, follow, go, inspect, press, see } from "./browser.js";
import { setup } from "./setup.js";

const SECRET = "hunter2-of-the-bucket";
const { origin, hash } = new URL(setup.ui);
const headers = { authorization: `Bearer ${hash.split("key=")[1]}` };
const resource = `${origin}/v1/namespaces/${setup.namespace}/clusters/main`;
const stored = async () => (await (await fetch(resource, { headers })).json()).configuration;

async function someoneElseSets(configuration) {
  const reply = await fetch(resource, { method: "PATCH", headers, body: JSON.stringify({ configuration }) });
  assert.equal(reply.status, 200);
}

async function install(page) {
  await see(page, "No clusters");
  await inspect(page, "empty");
  await follow(page, "Install");
  await page.getByLabel("Retention").fill("soon");
  await page.getByLabel("Name", { exact: true }).fill("main");
  await press(page, "Review changes");
  await page.locator("input[aria-invalid]:focus").waitFor();
  assert.equal(await page.getByLabel("Retention").getAttribute("aria-invalid"), "true");
  await inspect(page, "install");
  await page.keyboard.press("Control+a");
  await page.keyboard.type("7d");
  await press(page, "YAML");
  const text = page.getByLabel("Configuration as YAML");
  const typed = `${await text.inputValue()}monitors: ${JSON.stringify(setup.monitors)}\n`;
  await text.fill(`${typed}prometheus:\n  scrapeInterval: 5s\n  shard: 2\n`);
  await press(page, "Review changes");
  await see(page, "line 6, prometheus.shard");
  await inspect(page, "yaml");
  await text.fill("");
  await press(page, "Review changes");
  await see(page, "must be one map");
  await text.fill(typed);
  await press(page, "Review changes");
  await see(page, /^Creates \d+ objects$/);
  await press(page, "Install");
  await see(page, "Applying revision 1");
  await inspect(page, "progress");
  await see(page, "Revision 1 is running");
}

async function editAgainstSomeoneElse(page) {
  await follow(page, "Configuration");
  await page.getByLabel("Retention").fill("2d");
  await press(page, "Review changes");
  await see(page, "main-prometheus-0");
  await see(page, "Data is lost");
  await inspect(page, "review");
  await someoneElseSets({ suspend: true, prometheus: { scrapeInterval: "11s" } });
  await press(page, "Apply");
  await see(page, "Someone else has changed");
  await inspect(page, "conflict");
  assert.equal((await stored()).storage.retentionPeriod, "7d");
  await press(page, "Review changes");
  await press(page, "Apply");
  await page.waitForURL(/applied=3/);
  const { storage, prometheus } = await stored();
  assert.deepEqual([storage.retentionPeriod, prometheus.scrapeInterval], ["2d", "11s"]);

  await follow(page, "Configuration");
  await press(page, "YAML");
  const text = page.getByLabel("Configuration as YAML");
  await text.fill((await text.inputValue()).replace("2d", "3d"));
  const awkward = { a: "yes", b: "1e3", c: "x: y # z", d: 'say "é"\u2028\n', e: "", f: "010", g: "~" };
  await someoneElseSets({ prometheus: { annotations: awkward, podTemplate: { spec: { affinity: {} } } } });
  await press(page, "Review changes");
  await see(page, "Make your edits again");
  await press(page, "YAML");
  await text.fill(`${await text.inputValue()}# What the console wrote must read back the same.\n`);
  await press(page, "Review changes");
  await see(page, "Nothing would change");
}

async function keepASecret(page) {
  await page.reload();
  await page.getByLabel("Backend").selectOption("s3");
  const values = { Endpoint: "127.0.0.1:9", Bucket: "metrics", "Access key ID": "key", "Secret access key": SECRET };
  for (const [label, value] of Object.entries(values)) {
    await page.getByLabel(label, { exact: true }).filter({ visible: true }).fill(value);
  }
  await press(page, "Review changes");
  await see(page, "storage.s3.secretAccessKey");
  assert.ok(!(await page.content()).includes(SECRET));
  await press(page, "Apply");
  await page.waitForURL(/applied=5/);
  await follow(page, "Configuration");
  assert.equal(await page.getByPlaceholder("Stored").inputValue(), "");
  await page.getByLabel("Retention").fill("9d");
  await press(page, "Review changes");
  await press(page, "Apply");
  await page.waitForURL(/applied=6/);
  assert.equal((await stored()).storage.s3.secretAccessKey, "***");
}

async function rollBackAndPurge(page) {
  await follow(page, "History");
  await press(page, "Show revision 2");
  await page.getByRole("row", { name: "prometheus.scrapeInterval 30s 11s" }).waitFor();
  await inspect(page, "history");
  await follow(page, "Roll back to revision 1");
  await see(page, "Roll back from revision 6 to 1");
  await inspect(page, "rollback");
  await press(page, "Roll back");
  await see(page, "Revision 7 is running");

  await follow(page, "Uninstall");
  await page.getByRole("row", { name: /prometheus.* Kept/ }).waitFor();
  await page.getByLabel("Purge").check();
  await press(page, "Uninstall");
  await see(page, "Must be main");
  await inspect(page, "uninstall");
  assert.ok(await stored());
  await page.getByLabel("Type main").fill("main");
  await press(page, "Uninstall");
  await see(page, "Not installed");
}

await drive(async ({ open }) => {
  const keyless = await open(`${origin}/ui/`);
  await see(keyless, "This needs its key");
  const page = await open(setup.ui);
  for (const step of [install, editAgainstSomeoneElse, keepASecret, rollBackAndPurge]) await step(page);
  assert.ok(!page.url().includes("key="));

  process.kill(setup.uiPid);
  await see(page, "may have changed");
  await inspect(page, "lost");
  await go(page, "#/");
  await page.getByRole("heading", { name: "Connection lost" }).waitFor();
});
