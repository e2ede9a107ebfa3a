// Whose fetch is this? OpenClaw reads the agent's URLs and calls its own providers through one
// guarded function, often on the same hosts, so only the calling code tells the two apart.

import path from "node:path";

const GUARDED_FETCH = "fetchWithSsrFGuardInternal";
const DEPTH = 32;

/** @typedef {"web_fetch" | "attachment" | "preview"} Program as the network rules name it */

/**
 * OpenClaw's functions, or files, that read a URL which came from a conversation. The first that is
 * among the callers decides.
 * @type {[string, Program | undefined][]}
 */
const READERS = [
  // The operator's fetch service. web_fetch turns to it only for a URL that was let through.
  ["maybeFetchProviderWebFetchPayload", undefined],
  // The picture of a user who signs in.
  ["fetchTailscaleAvatar", undefined],
  ["fetchWebPayload", "web_fetch"],
  ["runWebFetch", "web_fetch"],
  ["plugin-icon-http", "preview"],
  ["fetchPreviewResource", "preview"],
  ["loadGitHubImage", "preview"],
  // Each tool's and each reply's media. Channels store what arrives by another function.
  ["readRemoteMediaBufferOnce", "attachment"],
  ["saveRemoteMediaForStore", "attachment"],
  // Images and files over /v1, and links in a message.
  ["fetchWithGuard", "attachment"],
  ["fetchLinkContent", "attachment"],
];

/** The releases that are known to have a reader which the oldest lacks. */
const SINCE = new Map([
  ["fetchWebPayload", "2026.8"],
  ["plugin-icon-http", "2026.8"],
  ["saveRemoteMediaForStore", "2026.8"],
  ["fetchPreviewResource", "2026.9.6"],
  ["loadGitHubImage", "2026.9.6"],
]);

/** How OpenClaw's code spells each name without which a fetch would pass unjudged. */
export const NEEDED = [
  GUARDED_FETCH,
  ...READERS.flatMap(([name, program]) => (program ? [name] : [])),
].map((name) => ({
  text: name.includes("-") ? `/${name}-` : `function ${name}(`,
  since: SINCE.get(name) ?? "0",
}));

/** The functions that have called or await the running one, and their files' names. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;

  try {
    Error.stackTraceLimit = DEPTH;
    Error.prepareStackTrace = (_error, sites) => sites;
    const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
    return sites.flatMap((site) => [
      site.getFunctionName(),
      path.basename(site.getFileName() ?? "").replace(/-[\w-]{8}\.m?js$/, ""),
    ]);
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** Whether OpenClaw is checking where a browser goes. */
export const checksNavigation = () => callers().includes("assertBrowserNavigationAllowed");

/** Whether 2026.7 is about to fetch a reply's picture without its guarded fetch. */
export const downloads = () => callers().includes("downloadToFile");

/** What reads for the agent now. Undefined in the gateway's own traffic. */
export function currentReader() {
  const names = callers();

  if (!names.includes(GUARDED_FETCH)) return undefined;
  return READERS.find(([name]) => names.includes(name))?.[1];
}
