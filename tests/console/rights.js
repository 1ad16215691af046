// What a viewer, a team and a stranger get.

import assert from "node:assert/strict";
import { MAIN, drive, follow, go, inspect, press, see } from "./browser.js";
import { setup } from "./setup.js";

const CHANGING = /^(Install|Uninstall|Review|Roll back|Invite|Reinvite|Suspend|Revoke|Silence|Add|Expire)\b/;

await drive(async ({ open, signIn }) => {
  const stranger = await open(setup.url);
  await stranger.getByLabel("Kubernetes token").fill("made-up");
  await press(stranger, "Sign in");
  await see(stranger, "doesn't accept the token");
  await inspect(stranger, "sign-in");

  // As an authenticating proxy would.
  const viewer = await open(`${setup.url}/ui`, {
    extraHTTPHeaders: { authorization: `Bearer ${setup.tokens.viewer}` },
  });
  const views = {
    "#/": "components ready",
    [MAIN]: "Components",
    [`${MAIN}/alerts`]: "CheckoutSlow",
    [`${MAIN}/silences`]: "No silences",
    [`${MAIN}/members`]: "east",
    [`${MAIN}/configuration`]: "Secrets show as ***",
    [`${MAIN}/history`]: "Current",
    [`${MAIN}/uninstall`]: "You don't have access",
  };
  for (const [address, text] of Object.entries(views)) {
    await go(viewer, address);
    await see(viewer, text);
    for (const role of ["button", "link"]) assert.equal(await viewer.getByRole(role, { name: CHANGING }).count(), 0);
  }

  const team = await signIn("team");
  await see(team, "Your namespaces");
  assert.deepEqual(await team.locator("main a").allTextContents(), [setup.shop]);
  await inspect(team, "team");
  await follow(team, setup.shop);
  await see(team, /^4 objects$/);
  assert.deepEqual(await team.getByRole("navigation").getByRole("link").allTextContents(), ["Monitors", "Series"]);
  await follow(team, "checkout");
  await see(team, "1 of 1 targets are up");
  await go(team, `${MAIN}/monitors?namespace=${setup.namespace}`);
  await see(team, "You don't have access");
  await inspect(team, "forbidden");
  await press(team, "Sign out");
  await team.getByLabel("Kubernetes token").waitFor();
});
