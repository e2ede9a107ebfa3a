import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { checkAttachments, guardAttachments } from "../../plugin/attachments.js";
import { scratch } from "./scratch.js";

/** Named as OpenClaw's is; the real gateway's tests show that it still is. */
async function openLocalFileSafely(file) {
  await (await fs.promises.open(file)).close();
}

function site(t, workspaces, guarded = true) {
  const root = scratch(t, {
    "state/openclaw.json": "", "state/media/inbound/a": "", "state/workspace/a": "",
    "second/a": "", "second/keys.json": "", "second/openclaw.log": "", "tmp/openclaw-1.log": "",
    "tmp/voice.mp3": "",
  });
  const stateDir = `${root}/state`;

  fs.symlinkSync(root, `${root}/second/up`);
  fs.symlinkSync("second", `${root}/alias`);
  guardAttachments({
    stateDir,
    workspaces: workspaces.map((name) => `${root}/${name}`),
    secretPaths: [stateDir, `${root}/alias/keys.json`],
  }, () => guarded);
  return { root, attach: (name) => openLocalFileSafely(`${root}/${name}`) };
}

test("an attachment follows a link only inside its own workspace", async (t) => {
  const { attach } = site(t, ["state/workspace", "alias"]);

  for (const workspace of ["second", "alias"]) {
    for (const name of ["state/workspace/a", "state/media/inbound/a", "tmp/voice.mp3"]) {
      await attach(name);
      await assert.rejects(attach(`${workspace}/up/${name}`), /a link leads out/);
    }
    await attach(`${workspace}/up/second/a`);
  }
});

test("the gateway's log and secrets are no attachment, and it still reads them", async (t) => {
  const { root, attach } = site(t, ["second"]);

  await assert.rejects(attach("tmp/openclaw-1.log"), /gateway's log/);
  await assert.rejects(attach("second/keys.json"), /gateway's secrets/);
  await attach("second/openclaw.log");
  await (await fs.promises.open(`${root}/second/keys.json`)).close();
});

test("a state folder inside the workspace is no attachment", async (t) => {
  const { attach } = site(t, ["."]);

  await assert.rejects(attach("state/openclaw.json"), /state folder/);
  await assert.rejects(attach("second/up/state/media/inbound/a"), /a link leads out/);
  await attach("state/media/inbound/a");
});

test("nothing is checked once the plugin has left the config", async (t) => {
  await site(t, ["second"], false).attach("second/keys.json");
});

test("a release that opens attachments by another function is refused", async (t) => {
  const renamed = async (file) => (await fs.promises.open(file)).close();

  site(t, ["second"]);
  await checkAttachments(openLocalFileSafely);
  await assert.rejects(checkAttachments(renamed), /hides its attachments/);
});
