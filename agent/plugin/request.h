/* One question from the plugin, from its arrival to its answer. */
#pragma once

#include "agent/plugin/state.h"
#include "approvals/approvals.h"
#include "policies/tools.h"

/* Lives until asking_end, which ends its op. Its text is borrowed from the op's params. */
struct asking {
	struct op *op;
	struct daemon *daemon;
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
struct asking *asking_new(struct op *op);

/* status is allowed, denied, pending, done or failed; message, for the model, may be NULL. */
void asking_end(struct asking *asking, const char *status, const char *message);
/* Ends with the gateway's or the plugin's answer to a change. */
void asking_end_with(struct asking *asking, bool ok, struct slice body);

/* False, having ended it as denied, while the agent has written too much to the log. */
MUST_USE bool asking_has_room(struct asking *asking);
/* Turns the verdict into a denial. */
void asking_deny(struct asking *asking, const char *reason, const char *rule, const char *message);
/* A record's member that a client or the model chose, so of any length and content. */
void asking_emit_text(const struct asking *asking, struct buf *out, const char *key,
                      const char *text);
/* A record's members: session, turn and call. */
void asking_emit_context(const struct asking *asking, struct buf *out);
/* Puts the question in the approval queue, and ends it when that is decided or too slow. */
void asking_hold(struct asking *asking);

/* The ops agent.tool, agent.report and agent.change. */
void plugin_ask_tool(struct op *op);
void plugin_report_tool(struct op *op);
void plugin_ask_change(struct op *op);
