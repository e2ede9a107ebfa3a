/* What the plugin's two transports share: reading a request, waiting, and answering. */
#pragma once

#include "agent/plugin/state.h"
#include "gateway/call.h"
#include "policies/tools.h"

/* Lives until plugin_request_end, which ends its op. Its text is borrowed from the op's params. */
struct plugin_request {
	struct call call;
	struct op *op;
	struct plugin *plugin;
	struct tool_call tool;
	char *subject; /* agent:ID */
	char *started_by;
	char *method;
	struct buf params;
	struct scopes scopes;
	struct buf source; /* of tool.untrusted */
	bool source_is_stored;
};

/* NULL, with the op failed, if its params are wrong. */
struct plugin_request *plugin_request_new(struct op *op);

/* The tool call's id, which its report has too. */
const char *plugin_request_id(const struct plugin_request *self);

/* status is allowed, denied, pending, done or failed; message, for the model, may be NULL. */
void plugin_request_end(struct plugin_request *self, const char *status, const char *message);
/* Takes method, and starts the call. */
void plugin_request_start(struct plugin_request *self, const struct transport *transport,
                          char *method);

/* False, having ended it as denied, while the agent has written too much to the log. */
MUST_USE bool plugin_request_has_room(struct plugin_request *self);
/* Turns a verdict into a denial. */
void plugin_deny(struct verdict *verdict, const char *reason, const char *rule,
                 const char *message);
/* A record's member that a client or the model chose, so of any length and content. */
void plugin_request_emit_text(const struct plugin_request *self, struct buf *out, const char *key,
                              const char *text);
/* A record's members: session, turn, untrusted and call. */
void plugin_request_emit_context(const struct plugin_request *self, struct buf *out);

/* Members of struct transport. */
void plugin_request_hold(void *ctx);
void plugin_request_held(void *ctx);
void plugin_request_answer(void *ctx, const struct answer *answer);
void plugin_request_refuse(void *ctx, const struct refusal *refusal);

/* session.c. Fills in `untrusted` and `new_recipient`; what cannot be read counts against it. */
void session_recall(struct plugin_request *self);
/* What a call brings into its session, to be freed; NULL if that is no untrusted text. */
MUST_USE char *session_source(const struct plugin_request *self);
/* For a call that may run. This is durable before the call's own record is. */
void session_note_call(const struct plugin_request *self);
/* For a message that is allowed. */
void session_note_recipient(const struct plugin_request *self);

/* The ops agent.tool, agent.report, agent.turn, agent.change, agent.outcome and agent.session. */
void plugin_ask_tool(struct op *op);
void plugin_report_tool(struct op *op);
void plugin_report_turn(struct op *op);
void plugin_ask_change(struct op *op);
void plugin_await_outcome(struct op *op);
void session_report(struct op *op);
