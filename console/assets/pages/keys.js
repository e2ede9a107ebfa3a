// The approvers' keys, and adding a passkey to them.
import { call, callForKey, failedWith, mayAddKey, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { action, ask, code, confirm, empty, explain, heading, note, pill, table, toast, when } from "../parts.js";
import { create, obstacle, prove } from "../passkey.js";

/** @typedef {import("../passkey.js").Key} Key */

/** With a passkey's signature, where the policy asks for one. @param {string} op @param {object} params */
async function changeKeys(op, params) {
  try {
    await callForKey(op, params);
  } catch (error) {
    if (!failedWith(error, "signature_required")) throw error;
    const { namespace, statement } = await callForKey(op, { ...params, prepare: true });
    await callForKey(op, { ...params, proofs: [await prove(namespace, statement)] });
  }
}

/** @param {string} name @param {string} key @param {string} why */
function handOver(name, key, why) {
  return h("section", "card stack tight", h("h2", {}, "The passkey is made, and waits to be enrolled"), h("p", {}, why),
    h("p", {}, "It works once an admin has run this, with ", code("--key"), " for each signature that the policy asks for:"),
    h("pre", "command", `echo '${key}' > ${name}.passkey\ngatelatch approvers add ${name} ${name}.passkey`));
}

/** @param {import("../api.js").View} view */
export async function keysPage({ session, signal }) {
  const list = h("div");
  const waiting = h("div", { role: "status", hidden: true });

  async function add() {
    if (!mayAddKey()) return toast("warn", "To add a passkey, sign in again, and come here without reloading the page.");
    const input = h("input", { value: session.user, required: true, maxlength: 64, pattern: String.raw`\w[\w.@\-]*`, title: "Letters, digits and . _ @ -" });
    const effect = h("p", {}, `It will sign in with the rights of ${session.user}, at ${location.origin} alone.`);
    let key = "";
    const make = async () => {
      key = await create(input.value, session);
      await callForKey("console.claim", { key });
    };
    if (!await ask("Add a passkey", "Continue", make, effect, h("label", {}, "The approver's name, which its votes carry", input))) return;
    const name = input.value;
    const obstruction = session.rights.admin
      ? await changeKeys("approvers.add", { type: "passkey", name, key }).then(() => "", explain)
      : "Only an admin can add a key.";
    waiting.hidden = !obstruction;
    fill(waiting, obstruction && handOver(name, key, obstruction));
    if (!obstruction) toast("good", "The passkey is enrolled.");
    await refresh?.();
  }

  async function remove(/** @type {Key} */ { name, fingerprint }) {
    if (!await confirm(`Remove this key of ${name}?`, "Remove", h("p", {}, code(fingerprint), " will no longer sign or sign in."))) return;
    await changeKeys("approvers.remove", { name, fingerprint });
    toast("good", "The key is removed.");
    await refresh?.();
  }

  const rowOf = (/** @type {Key} */ key) => [
    [h("strong", {}, key.name), key.fingerprint === session.passkey && [" ", pill("this session", "good")]],
    [key.type, key.type === "passkey" && h("div", "faint", key.key.split(" ")[1])],
    h("code", "wide", key.fingerprint),
    [key.addedBy, h("div", "faint", when(key.addedAt))],
    session.rights.admin && action("Remove", { class: "danger", "data-key": key.fingerprint }, () => remove(key)),
  ];
  const draw = (/** @type {{keys: Key[]}} */ { keys }) => fill(list, keys.length
    ? table(["Approver", "Kind", "Fingerprint", "Added by", ""], keys.map(rowOf))
    : empty("No approver has a key", "A passkey signs you in without a link, and signs your approvals."));
  const refresh = session.rights.approve ? await poll(signal, () => call("approvers.list", {}, { signal }), draw) : undefined;

  return [
    heading("Keys", "Passkeys and SSH keys that sign approvals.", !obstacle() && action("Add a passkey", { class: "primary" }, add)),
    obstacle() && note("plain", obstacle()),
    waiting,
    list,
  ];
}
