/* One question from the plugin, from its arrival to its answer. */
#pragma once

#include "agent/plugin/state.h"
#include "approvals/approvals.h"
#include "policies/tools.h"

/* Lives until plugin_request_end, which ends its op. Its text is borrowed from the op's params. */
struct plugin_request {
	struct op *op;
	struct plugin *plugin;
	struct gate *gate;
	struct tool_call call;
	const char *run;
	char *subject; /* agent:ID */
	char *method;
	struct buf params;
	struct scopes scopes;
	struct verdict verdict;
	uint64_t ticket; /* from history_allowed */

	enum applier applier;
	struct waiter waiter;
	struct timer patience;
	char approval[APPROVAL_ID_SIZE];
};

/* NULL, with the op failed, if its params are wrong. */
struct plugin_request *plugin_request_new(struct op *op);

/* status is allowed, denied, pending, done or failed; message, for the model, may be NULL. */
void plugin_request_end(struct plugin_request *asked, const char *status, const char *message);
/* Ends with the gateway's or the plugin's answer to a change. */
void plugin_request_end_with(struct plugin_request *asked, bool ok, struct slice body);

/* False, having ended it as denied, while the agent has written too much to the log. */
MUST_USE bool plugin_request_has_room(struct plugin_request *asked);
/* Turns the verdict into a denial. */
void plugin_request_deny(struct plugin_request *asked, const char *reason, const char *rule,
                         const char *message);
/* A record's member that a client or the model chose, so of any length and content. */
void plugin_request_emit_text(const struct plugin_request *asked, struct buf *out, const char *key,
                              const char *text);
/* A record's members: session, turn and call. */
void plugin_request_emit_context(const struct plugin_request *asked, struct buf *out);
/* Puts the question in the approval queue, and ends it when that is decided or too slow. */
void plugin_request_hold(struct plugin_request *asked);

/* The ops agent.tool, agent.report and agent.change. */
void plugin_ask_tool(struct op *op);
void plugin_report_tool(struct op *op);
void plugin_ask_change(struct op *op);
