// WebAuthn. approvals/keys/passkey.h has the formats of a key and of a signature.
import { call, Failure, post, signIn } from "./api.js";

/** @typedef {{name: string, type: string, key: string, fingerprint: string, addedAt: string, addedBy: string}} Key */

const ES256 = -7, EDDSA = -8, RS256 = -257;

/** Why this page cannot use passkeys, or "". */
export function obstacle() {
  if (/^[\d.]+$|^\[/.test(location.hostname)) return "Passkeys need a name: open the console as localhost, or by its host's name.";
  if (!window.isSecureContext) return "Passkeys need HTTPS, or the name localhost.";
  return window.PublicKeyCredential ? "" : "This browser has no passkeys.";
}

/** @param {ArrayBuffer} bytes */
function encode(bytes) {
  return btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {Key} key */
const credentialOf = (key) => key.key.split(" ")[2];

/** @param {Key} key @returns {PublicKeyCredentialDescriptor} */
function descriptor(key) {
  const bytes = atob(credentialOf(key).replaceAll("-", "+").replaceAll("_", "/"));
  return { type: "public-key", id: Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)) };
}

/** @param {() => Promise<Credential | null>} ask */
async function ceremony(ask) {
  if (obstacle()) throw new Failure("no_passkey", obstacle());
  try {
    return /** @type {PublicKeyCredential} */ (await ask());
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    throw new Failure("no_passkey", {
      NotAllowedError: "No passkey was used: it was cancelled, or this device has none for the console.",
      InvalidStateError: "This device already has a passkey for the console.",
    }[error.name] ?? error.message);
  }
}

/** @param {string} namespace @param {string} statement @param {Key[]} keys Empty for any. */
async function assert(namespace, statement, keys) {
  const { id, response } = await ceremony(async () => navigator.credentials.get({
    publicKey: {
      challenge: await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${namespace}\n${statement}`)),
      allowCredentials: keys.map(descriptor),
      userVerification: "required",
    },
  }));
  const { authenticatorData, clientDataJSON, signature } = /** @type {AuthenticatorAssertionResponse} */ (response);
  return { credential: id, assertion: [authenticatorData, clientDataJSON, signature].map(encode).join(" ") };
}

/** The passkeys that are enrolled for this origin. @returns {Promise<Key[]>} */
async function enrolled() {
  const { keys } = await call("approvers.list");
  return keys.filter((/** @type {Key} */ { key }) => key.startsWith(`passkey ${location.origin} `));
}

/** A proof for the control API. @param {string} namespace @param {string} statement */
export async function prove(namespace, statement) {
  const keys = await enrolled();
  if (keys.length === 0) {
    throw new Failure("signature_required", "This takes a signature, and no passkey is enrolled. Add one under Keys, or sign in a terminal with --key.");
  }
  const { credential, assertion } = await assert(namespace, statement, keys);
  const key = keys.find((each) => credentialOf(each) === credential);
  return { type: "passkey", signature: `${key?.fingerprint} ${assertion}` };
}

export async function signInWithPasskey() {
  const { nonce } = await post("nonce");
  return signIn({ nonce, ...await assert("gatelatch-console", nonce, []) });
}

/** Makes a passkey, and returns its line. @param {string} name @param {import("./api.js").Session} session */
export async function create(name, session) {
  const known = session.rights.approve ? await enrolled() : [];
  const { id, response } = await ceremony(() => navigator.credentials.create({
    publicKey: {
      rp: { name: "gatelatch" },
      user: { id: crypto.getRandomValues(new Uint8Array(16)), name, displayName: `${name} on ${session.gateway}` },
      // No attestation is checked, so nothing rests on this challenge.
      challenge: crypto.getRandomValues(new Uint8Array(32)),
      pubKeyCredParams: [ES256, EDDSA, RS256].map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
      excludeCredentials: known.filter((key) => key.name === name).map(descriptor),
    },
  }));
  const publicKey = /** @type {AuthenticatorAttestationResponse} */ (response).getPublicKey();
  if (!publicKey) throw new Failure("no_passkey", "This browser does not give out the passkey's public key.");
  return `passkey ${location.origin} ${id} ${encode(publicKey)}`;
}
