/* agent.turn: the record of what started a turn, which all that the turn does leads back to. */
#include "agent/plugin/request.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/text.h"

#define MAX_NAME 200

/* Such as telegram:1001, job:NAME or heartbeat. */
static void
name_starter(const struct plugin_request *self, struct buf *out)
{
	const json_t *said = self->op->params;
	const char *channel = json_get_str(said, "channel"), *sender = json_get_str(said, "sender");
	const char *job = json_get_str(said, "name") ?: json_get_str(said, "job");
	const char *trigger = json_get_str(said, "trigger") ?: "message";
	bool spoken = strcmp(trigger, "message") == 0;
	autofree char *name = job                           ? xasprintf("job:%s", job)
	                      : spoken && channel && sender ? xasprintf("%s:%s", channel, sender)
	                      : strcmp(trigger, "heartbeat") == 0 ? xstrdup(trigger)
	                                                          : xstrdup(self->subject);

	redact_text(self->call.gate->redactor, out, slice_of(name));
	text_clip(out, MAX_NAME, "");
}

/* A token's turn is known already. A sub-agent's is credited to the starter of its parent's. */
static struct turn
credit(const struct plugin_request *self)
{
	struct turns *turns = self->call.gate->turns;
	struct turn turn = turn_find(turns, slice_of(json_get_str(self->op->params, "parent")));
	autobuf struct buf starter = { 0 };

	name_starter(self, &starter);
	turn.started_by = turn.started_by ?: buf_str(&starter);
	turn_started(turns, slice_of(self->call.run), turn);
	return turn_find(turns, slice_of(self->call.run));
}

void
plugin_report_turn(struct op *op)
{
	static const char *const copied[] = { "trigger", "channel", "chat",  "sender",
		                              "job",     "name",    "parent" };
	struct plugin_request *self = plugin_request_new(op);
	autobuf struct buf members = { 0 };

	if (!self || !plugin_request_has_room(self))
		return;

	struct turn turn = credit(self);

	session_recall(self);
	plugin_request_emit_text(self, &members, "run", self->call.run);
	emit_str(&members, "subject", turn.started_by ?: self->subject);
	emit_str(&members, "token", turn.token);
	emit_str(&members, "agent", self->tool.agent);
	for (size_t i = 0; i < COUNT(copied); i++)
		plugin_request_emit_text(self, &members, copied[i],
		                         json_get_str(op->params, copied[i]));
	plugin_request_emit_context(self, &members);
	redact_emit(self->call.gate->redactor, &members, "params", buf_slice(&self->params),
	            &(struct redaction){ .chat = true });
	gate_append(self->call.gate, self->subject, "turn", buf_slice(&members));
	plugin_request_end(self, "done", NULL);
}
