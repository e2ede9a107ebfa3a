/* What a request's session has read before it, and what the request adds to that. */
#include "agent/plugin/request.h"
#include "agent/untrusted.h"
#include "audit/store.h"
#include "base/alloc.h"

#define STRANGER "a message that is not the owner's"

void
session_recall(struct plugin_request *self)
{
	const char *recipient = json_get_str(self->op->params, "recipient");
	struct store *store = self->call.gate->store;

	self->source_is_stored =
	    untrusted_source(store, self->tool.agent, self->tool.session, &self->source);
	if (self->source.len == 0 && self->tool.turn == TURN_STRANGER)
		buf_puts(&self->source, STRANGER);
	self->tool.untrusted = self->call.tool.untrusted = self->source.data;
	self->tool.new_recipient =
	    recipient && !recipient_is_known(store, self->tool.agent, recipient);
}

static void
note(const struct plugin_request *self, const char *source)
{
	untrusted_note(self->call.gate->store, self->call.gate->redactor, self->tool.agent,
	               self->tool.session, source);
}

char *
session_source(const struct plugin_request *self)
{
	const struct tool_call *call = &self->tool;

	if (!tools_bring_untrusted(self->call.gate->policy->tools, call))
		return NULL;
	return xasprintf("%s%s%s", call->tool, call->host ? " of " : "", call->host ?: "");
}

void
session_note_call(const struct plugin_request *self)
{
	autofree char *source = session_source(self);

	if (!self->source_is_stored && self->tool.session && (self->tool.untrusted || source))
		note(self, self->tool.untrusted ?: source);
}

void
session_note_recipient(const struct plugin_request *self)
{
	if (self->tool.new_recipient)
		recipient_note(self->call.gate->store, self->tool.agent,
		               json_get_str(self->op->params, "recipient"));
}

static void
on_stored(void *self, UNUSED const struct error *err)
{
	plugin_request_end(self, "done", NULL);
}

void
session_report(struct op *op)
{
	bool reset = json_is_true(json_object_get(op->params, "reset"));
	struct plugin_request *self = plugin_request_new(op);

	if (!self)
		return;
	session_recall(self);
	if (reset != self->source_is_stored) {
		plugin_request_end(self, "done", NULL);
		return;
	}
	if (reset)
		untrusted_forget(self->call.gate->store, self->tool.agent, self->tool.session);
	else
		note(self, STRANGER);
	store_after_flush(self->call.gate->store, on_stored, self);
}
