// What lets a daemon that cannot read OpenClaw's config notice a new value of one of its secrets.

import { createHash } from "node:crypto";

const PLACEHOLDER = "gatelatch-placeholder-";

/**
 * The same tree, with the SHA-256 of each text but gatelatch's own placeholders.
 * @param {unknown} value
 * @returns {unknown}
 */
export function hashesOf(value) {
  if (Array.isArray(value)) return value.map(hashesOf);
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, hashesOf(inner)]));
  }
  if (typeof value !== "string" || value.startsWith(PLACEHOLDER)) return null;
  return createHash("sha256").update(value).digest("hex");
}
