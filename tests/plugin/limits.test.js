import assert from "node:assert/strict";
import test from "node:test";

import { containerLimits } from "../../plugin/jail/limits.js";

const memory = (size) => containerLimits({ memory: size }).resources.memoryMb;

test("a container's memory limit is read as Docker reads it", () => {
  assert.deepEqual(["512m", "1.5GB", "2 GiB", 1 << 28, "268435456b"].map(memory),
    [512, 1536, 2048, 256, 256]);
  assert.throws(() => memory("lots"), /sandbox.docker.memory/);
});

test("a container with no limits leaves the jail's own", () => {
  const limits = containerLimits({ network: "bridge", memory: "0", pidsLimit: -1, cpus: 0 });
  assert.equal(JSON.stringify(limits), '{"resources":{}}');
});
