/* What a session has read that someone else wrote, and whom its agent has written to before. */
#include "agent/plugin/request.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/crypto.h"

#define TABLE_SOURCES "untrusted"
#define TABLE_RECIPIENTS "recipients"
#define STRANGER "a message that is not the owner's"
#define MAX_SOURCE 200

/* A hash, since the model chooses how long these names are. */
static struct digest_text
key_of(const struct plugin_request *self, const char *name)
{
	autofree char *both = xasprintf("%s %s", self->tool.agent, name ?: "");

	return sha256_hex(slice_of(both));
}

static bool
look_up(const struct plugin_request *self, const char *table, const char *name, struct buf *value,
        bool *found)
{
	struct error ignored;

	return store_get(self->call.gate->store, table, slice_of(key_of(self, name).text), value,
	                 found, &ignored);
}

static void
put(const struct plugin_request *self, struct change *change, const char *table, const char *name,
    struct slice value)
{
	change_put(change, table, slice_of(key_of(self, name).text), value);
}

void
untrusted_recall(struct plugin_request *self)
{
	const char *recipient = json_get_str(self->op->params, "recipient");
	autobuf struct buf nothing = { 0 };
	bool found = false;

	if (!look_up(self, TABLE_SOURCES, self->tool.session, &self->source, &found))
		buf_puts(&self->source, "a source that cannot be looked up");
	self->source_is_stored = found;
	if (self->source.len == 0 && self->tool.turn == TURN_STRANGER)
		buf_puts(&self->source, STRANGER);
	self->tool.untrusted = self->call.tool.untrusted = self->source.data;
	self->tool.new_recipient =
	    recipient && !(look_up(self, TABLE_RECIPIENTS, recipient, &nothing, &found) && found);
}

/* The first source is the one that is kept: all that came later may be its doing. */
void
untrusted_note_call(const struct plugin_request *self)
{
	const struct tool_call *call = &self->tool;
	struct change change = { .persist = true };
	autobuf struct buf source = { 0 };

	if (self->source_is_stored || !call->session ||
	    !(call->untrusted || tools_bring_untrusted(self->call.gate->policy->tools, call)))
		return;

	autofree char *tool =
	    xasprintf("%s%s%s", call->tool, call->host ? " of " : "", call->host ?: "");

	redact_text(self->call.gate->redactor, &source, slice_of(call->untrusted ?: tool));
	put(self, &change, TABLE_SOURCES, call->session,
	    slice_head(buf_slice(&source), MAX_SOURCE));
	store_commit(self->call.gate->store, &change, NULL, NULL);
}

void
untrusted_note_recipient(const struct plugin_request *self)
{
	struct change change = { 0 };

	if (!self->tool.new_recipient)
		return;
	put(self, &change, TABLE_RECIPIENTS, json_get_str(self->op->params, "recipient"),
	    SLICE("1"));
	store_commit(self->call.gate->store, &change, NULL, NULL);
}

static void
on_stored(void *self, UNUSED const struct error *err)
{
	plugin_request_end(self, "done", NULL);
}

void
untrusted_report(struct op *op)
{
	struct plugin_request *self = plugin_request_new(op);
	bool reset = json_is_true(json_object_get(op->params, "reset"));
	struct change change = { .persist = true };

	if (!self)
		return;
	if (reset != self->source_is_stored) {
		plugin_request_end(self, "done", NULL);
		return;
	}
	if (reset)
		change_delete(&change, TABLE_SOURCES,
		              slice_of(key_of(self, self->tool.session).text));
	else
		put(self, &change, TABLE_SOURCES, self->tool.session, SLICE(STRANGER));
	store_commit(self->call.gate->store, &change, NULL, NULL);
	store_after_flush(self->call.gate->store, on_stored, self);
}
