// Stops each hop of a fetch for the agent until it is admitted. OpenClaw has no hook for this, so
// the plugin wraps what its guarded fetch is built on: the resolver and undici.

import dns from "node:dns/promises";
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import net from "node:net";

import { getRuntimeConfigSnapshot } from "openclaw/plugin-sdk/runtime-config-snapshot";
import { SsrFBlockedError, resolvePinnedHostnameWithPolicy } from "openclaw/plugin-sdk/ssrf-runtime";
import { loadWebMedia } from "openclaw/plugin-sdk/web-media";

import { messageOf } from "../daemon.js";
import { ID } from "../gateway.js";
import { lacks } from "../release.js";
import { checksNavigation, currentReader, downloads } from "./readers.js";
import { withholdPreviews } from "./telegram.js";

/** Passes OpenClaw's check as a public address, but is assigned to nobody. It is never dialled. */
const UNRESOLVED = { address: "4000::1", family: 6 };
const NO_PICTURES = "gatelatch: on this release of OpenClaw, a reply's picture must be a file.";

/**
 * Rejects, with words for the model, unless the URL may be fetched.
 * @typedef {(url: URL, program: import("./readers.js").Program) => Promise<void>} Admit
 * @typedef {{ admit?: Admit, dispatchers: number }} Shared
 *
 * @typedef {{ connect?: { lookup?: Function }, requestTls?: { lookup?: Function } }} Options
 * @typedef {{ origin: string, path: string }} Request
 * @typedef {{ onResponseError(controller: null, error: unknown): void }} Handler
 * @typedef {(request: Request, handler: Handler) => boolean} Dispatch
 */

// The gateway loads a plugin more than once, and the wrappers outlast a reload.
const SHARED = Symbol.for("gatelatch.fetch");
const realm = /** @type {{ [SHARED]?: Shared }} */ (globalThis);

/** The dispatchers whose request was let through. */
const admitted = new WeakSet();

/** Only taking the plugin out of the config lifts its guards; its stopping does not. */
export function isGuarded() {
  const config = getRuntimeConfigSnapshot();

  return Boolean(realm[SHARED]?.admit || !config || config.plugins?.entries?.[ID]?.enabled);
}

const reader = () => (isGuarded() ? currentReader() : undefined);

/**
 * OpenClaw resolves a name before anything shows the URL, and a name can carry data. So the
 * agent's names are resolved later, once they are admitted; its browser's, by the jail's proxy.
 */
function deferLookups() {
  dns.lookup = new Proxy(dns.lookup, {
    apply(lookup, self, args) {
      if (lacks("guardedDownload") && downloads() && isGuarded()) {
        // OpenClaw shows nobody the reason.
        console.warn(NO_PICTURES);
        return Promise.reject(new Error(NO_PICTURES));
      }
      const defers = !net.isIP(args[0]) && (reader() || (isGuarded() && checksNavigation()));
      return defers ? Promise.resolve([UNRESOLVED]) : Reflect.apply(lookup, self, args);
    },
  });
  syncBuiltinESMExports();
}

/**
 * A dispatcher that sends only what is admitted, to addresses that OpenClaw has checked.
 * @param {Shared} shared
 * @param {import("./readers.js").Program} program
 * @param {Options} options
 * @param {(options: Options) => { compose(step: (next: Dispatch) => Dispatch): object }} make
 */
function gatedDispatcher(shared, program, options, make) {
  const { connect, requestTls } = options;
  /** @type {{ lookup: Function }} */
  let pinned;
  const lookup = (/** @type {unknown[]} */ ...args) => pinned.lookup(...args);

  const admit = async (/** @type {URL} */ url) => {
    if (!shared.admit) throw new Error("gatelatch: denied. Its plugin is not running.");
    await shared.admit(url, program);
    // Behind the operator's proxy, OpenClaw leaves names to that.
    if (net.isIP(url.hostname.replace(/^\[|\]$/g, "")) || !(connect ?? requestTls)?.lookup) return;
    const policy = getRuntimeConfigSnapshot()?.tools?.web?.fetch?.ssrfPolicy;
    pinned = await resolvePinnedHostnameWithPolicy(url.hostname, { policy });
  };

  const plain = make(connect?.lookup ? { ...options, connect: { ...connect, lookup } } : options);
  const gated = plain.compose((next) => (request, handler) => {
    admit(new URL(request.origin + request.path))
      .then(() => {
        admitted.add(gated);
        next(request, handler);
      })
      .catch((error) => handler.onResponseError(null, new SsrFBlockedError(messageOf(error))));
    return true;
  });

  shared.dispatchers++;
  return gated;
}

/**
 * OpenClaw makes a dispatcher for each hop, whichever fetch function then uses it.
 * @param {Shared} shared
 * @param {Record<string, Function>} undici
 */
function gateUndici(shared, undici) {
  for (const name of ["Agent", "ProxyAgent", "EnvHttpProxyAgent"]) {
    undici[name] = new Proxy(undici[name], {
      construct(type, [options], target) {
        const make = (/** @type {Options} */ given) => Reflect.construct(type, [given], target);
        const program = reader();
        return program ? gatedDispatcher(shared, program, options ?? {}, make) : make(options);
      },
    });
  }

  // After any other kind of error, web_fetch would hand its URL to a fetch service. That includes
  // running out of time while a person is asked, and a URL that undici itself turns down.
  const { fetch } = undici;
  undici.fetch = (/** @type {string} */ url, /** @type {{ dispatcher: object }} */ init) =>
    !reader()
      ? fetch(url, init)
      : fetch(url, init).catch((/** @type {Error} */ error) => {
          if (error.cause instanceof SsrFBlockedError) throw error.cause;
          if (admitted.has(init.dispatcher)) throw error;
          throw new SsrFBlockedError(`gatelatch: denied. ${messageOf(error.cause ?? error)}`);
        });
}

/** Refuses the agent's fetches from now on, but for those that `admitFetches` lets through. */
export function interceptFetches() {
  if (!realm[SHARED]) {
    const shared = { dispatchers: 0 };
    const require = createRequire(fs.realpathSync(process.argv[1]));

    deferLookups();
    gateUndici(shared, require("undici/index.js"));
    withholdPreviews(require("grammy").Api, isGuarded);
    realm[SHARED] = shared;
  }
  return realm[SHARED];
}

/**
 * @param {Admit} admit decides each of the agent's fetches
 * @returns {() => void} what has them all refused again
 */
export function admitFetches(admit) {
  const shared = interceptFetches();

  shared.admit = admit;
  return () => {
    if (shared.admit === admit) shared.admit = undefined;
  };
}

/** Throws if this release of OpenClaw gets past the wrappers. It sends nothing. */
export async function checkInterception() {
  const shared = interceptFetches();
  const before = shared.dispatchers;

  await loadWebMedia("http://localhost/", {
    ssrfPolicy: { allowPrivateNetwork: true },
    fetchImpl: () => Promise.reject(new Error("only a trial")),
  }).catch(() => {});
  if (shared.dispatchers === before) {
    throw new Error("this release of OpenClaw hides its fetches from gatelatch");
  }
}
