// The limits that the operator gave OpenClaw's container sandbox, as a jail policy.

const UNITS = "bkmgtp";

/** @param {string | number} size as Docker takes it: bytes, or such as "512m" or "1.5GB" */
function megabytes(size) {
  const [, count, unit] = /^([\d.]+) ?([kmgtp]?)i?b?$/.exec(String(size).trim().toLowerCase()) ?? [];

  if (!count) throw new Error(`gatelatch: denied. sandbox.docker.memory is no size: ${size}`);
  return Math.ceil(Number(count) * 1024 ** (UNITS.indexOf(unit) - 2));
}

/**
 * To Docker a limit of 0 or less is none; then the jail policy's own stands.
 * @param {OpenClaw.Docker} docker as the config spells it, without OpenClaw's defaults
 */
export function containerLimits({ network, memory, pidsLimit = 0, cpus = 0 }) {
  return {
    ...(network === "none" && { network: { mode: "none" } }),
    resources: {
      memoryMb: (memory && megabytes(memory)) || undefined,
      processes: pidsLimit > 0 ? pidsLimit : undefined,
      cpu: cpus > 0 ? cpus : undefined,
    },
  };
}
