/* Grants that last until they are revoked: of one host or tool, for one agent. */
#include "approvals/queue/queue.h"
#include "base/text.h"

/* Tools that act on the host, a node, the gateway's config or jobs, or an agent's instructions. */
static const char *const never_lasting[] = {
	"/*",       "automations",    "computer",          "cron",
	"gateway",  "github_publish", "heartbeat_respond", "mobile_ui",
	"nodes",    "openclaw",       "plugins",           "portal",
	"screen",   "secrets",        "sessions",          "skill_workshop",
	"terminal", "file_write",     "file_fetch",        "dir_fetch",
	"dir_list",
};

/* Empty unless it asks for a tool. */
static const char *
tool_of(const struct held *held)
{
	const char *method = held_text(held, "method");

	return slice_starts(slice_of(method), METHOD_TOOL) ? &method[strlen(METHOD_TOOL)] : "";
}

static bool
may_last(const struct held *held)
{
	const char *tool = tool_of(held);
	bool of_agent = *held_text(held, "agent");

	if (held_applier(held) != APPLY_BY_ASKER)
		return false;
	/* The jailed gateway dials some hosts at each start, and is no agent. */
	if (strcmp(held_text(held, "method"), METHOD_CONNECT) == 0)
		return of_agent || strcmp(held_text(held, "rule"), "network.unknown-hosts") == 0;
	if (!of_agent)
		return false;
	for (size_t i = 0; i < COUNT(never_lasting); i++)
		if (text_match(slice_of(never_lasting[i]), slice_of(tool)))
			return false;
	/* Any other rule is OpenClaw's own guard on commands, which has its own allowlist. */
	return *tool && slice_starts(slice_of(held_text(held, "rule")), "tools.");
}

bool
lasting_possible(const struct held *held, struct error *err)
{
	if (!may_last(held))
		return error_as(
		    err, REASON_NO_GRANT,
		    "--always is for an agent's hosts and tools, and never for the persona, "
		    "jobs, the config or the host's commands; approve it without");
	if (quorum_rule(held->queue, held->summary).max_grant < DEFAULT_MAX_GRANT)
		return error_as(
		    err, REASON_NO_GRANT,
		    "the policy shortens grants (approvals.maxGrant), so none lasts always");
	return true;
}

json_t *
lasting_terms(const struct held *held)
{
	static const char *const shared[] = { "subject", "agent", "rule", "effects" };
	static const char *const own[] = { "method", "resource" };
	json_t *server = json_object_get(held->summary, "readOnlyOf");
	json_t *terms = json_object();

	for (size_t i = 0; i < COUNT(shared); i++)
		json_object_set(terms, shared[i], json_object_get(held->summary, shared[i]));
	if (server) {
		json_object_set(terms, "readOnlyOf", server);
		return terms;
	}
	for (size_t i = 0; i < COUNT(own); i++)
		json_object_set(terms, own[i], json_object_get(held->summary, own[i]));
	if (!*tool_of(held))
		json_object_set(terms, "set",
		                json_object_get(json_object_get(held->shown, "params"), "set"));
	/* One tool, such as message, may do many things. */
	json_object_set(terms, "action",
	                json_object_get(json_object_get(held->shown, "params"), "action"));
	return terms;
}

static void
put_term(struct buf *out, const char *before, const json_t *terms, const char *term)
{
	autobuf struct buf text = { 0 };
	const json_t *value = json_object_get(terms, term);

	if (!value)
		return;
	if (!json_is_string(value))
		json_append(&text, value);
	buf_puts(out, before);
	text_show(out, json_is_string(value) ? json_slice(value) : buf_slice(&text));
}

json_t *
lasting_describe(const json_t *terms, bool strangers)
{
	bool host = json_member_is(terms, "method", METHOD_CONNECT);
	autobuf struct buf text = { 0 };

	if (host) {
		put_term(&text,
		         json_object_get(terms, "set") ? "every download from "
		                                       : "every connection to ",
		         terms, "resource");
	} else {
		put_term(&text, "every tool marked read-only by the MCP server ", terms,
		         "readOnlyOf");
		put_term(&text, "every call of ", terms, "method");
		put_term(&text, " with the action ", terms, "action");
		put_term(&text, " on ", terms, "resource");
	}
	put_term(&text, " for agent ", terms, "agent");
	if (!host)
		buf_puts(&text, strangers ? ", in anyone's turns"
		                          : ", in the owner's and scheduled turns");
	return json_text(buf_slice(&text));
}
