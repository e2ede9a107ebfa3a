// Whom a call of the message tool writes to, beyond its own conversation and the owners.

const READS = ["read", "search", "reactions"];
/** Every spelling by which OpenClaw takes a destination. */
const DESTINATION = /^(targets?|to|(channel|chat|user)_?ids?)$/i;

/**
 * @param {OpenClaw.Params} params
 * @param {OpenClaw.ToolContext} context
 * @param {string[]} owners as in commands.ownerAllowFrom
 * @returns {string | undefined} such as "telegram:1002"
 */
export function recipientOf(params, { requester, channelId }, owners) {
  if (READS.includes(String(params.action))) return undefined;

  const [only, other] = new Set(owners.map((owner) => owner.split(":")[0]));
  const channel = String(params.channel || requester?.channel || (other ? "" : (only ?? "")));
  const named = (/** @type {unknown} */ id) =>
    `${channel}:${String(id).trim().replace(`${channel}:`, "")}`;
  const known = [...owners, ...(channel === requester?.channel && channelId ? [named(channelId)] : [])];
  const others = Object.entries(params)
    .flatMap(([key, value]) => (DESTINATION.test(key) && value ? value : []))
    .map(named)
    .filter((name) => !known.includes(name));

  return [...new Set(others)].sort().join(" ") || undefined;
}
