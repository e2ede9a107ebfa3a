import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import test from "node:test";

import { NEEDED } from "../../plugin/fetch/readers.js";
import { RELEASES, checkRelease } from "../../plugin/release.js";
import { scratch } from "./scratch.js";

const CODE = [
  ...NEEDED.map(({ text }) => text), '"reply_dispatch" "before_agent_run" "before_tool_call"',
].join("\n");

function check(t, version, renamed, program = "openclaw.mjs") {
  const root = scratch(t, {
    "package.json": JSON.stringify({ version }), [program]: "", "dist/worker/worker.mjs": CODE,
    "dist/chunk.mjs": CODE.replace(renamed, "$&2"),
  });
  return checkRelease(`${root}/${program}`, []);
}

test("a release that renames a reader or a hook is refused, with its name", async (t) => {
  for (const name of ["fetchWebPayload", "GuardInternal", "icon-http", "reply_dispatch"]) {
    await assert.rejects(check(t, "2026.10.1", name), new RegExp(`2026.10.1.* lacks .*${name}`));
  }
  await check(t, "2026.10.1", "nothing");
  await check(t, "2026.10.1", "nothing", "dist/index.js");
});

test("a reader is needed only from the release that added it", async (t) => {
  await check(t, "2026.9.1", "loadGitHubImage");
  await assert.rejects(check(t, "2026.10.1", "loadGitHubImage"), /loadGitHubImage/);
});

for (const version of Object.keys(RELEASES)) {
  const cache = process.env.XDG_CACHE_HOME || `${os.homedir()}/.cache`;
  const program = `${cache}/gatelatch/openclaw-${version}/node_modules/.bin/openclaw`;
  const skip = !fs.existsSync(program) && "run scripts/deps releases";

  test(`OpenClaw ${version} has all the names`, { skip }, () => checkRelease(program, []));
}
