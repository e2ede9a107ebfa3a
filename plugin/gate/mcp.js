// What an MCP server says of its own tools. OpenClaw tells a hook only the tool's name.

const MANAGER = Symbol.for("openclaw.sessionMcpRuntimeManager");

/**
 * The server, if the tool is one that it marks as read-only.
 * @param {string} name
 * @param {OpenClaw.ToolContext} context
 */
export function readOnlyServer(name, { sessionId, sessionKey }) {
  const manager = /** @type {{ [MANAGER]?: OpenClaw.McpManager }} */ (globalThis)[MANAGER];
  const tools = manager?.peekSession?.({ sessionId, sessionKey })?.peekCatalog?.()?.tools ?? [];
  const plain = (/** @type {string} */ text) => text.trim().toLowerCase().replace(/[^\w-]/g, "-");
  // OpenClaw renames tools whose names clash, so with two the name could be either's.
  const [tool, rival] = tools.filter(
    ({ safeServerName, toolName }) => plain(`${safeServerName}__${toolName}`) === plain(name),
  );
  const { readOnlyHint, destructiveHint } = tool?.codexAnnotations ?? {};

  return readOnlyHint === true && !destructiveHint && !rival ? tool.serverName : undefined;
}
