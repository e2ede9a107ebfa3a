/* Who started each of the latest turns. */
#include "agent/plugin/state.h"

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "daemon/daemon.h"

/* A run's id is the client's idempotency key, so its length is the client's choice. */
#define RUN_MAX_LEN 256

static void
entry_free(struct turn_entry *entry)
{
	free(entry->run);
	free(entry->subject);
	free(entry->token);
}

void
plugin_turns_free(struct plugin *plugin)
{
	for (size_t i = 0; plugin->turns && i < TURNS_KEPT; i++)
		entry_free(&plugin->turns[i]);
	free(TAKE(plugin->turns));
}

struct turn
plugin_turn(const struct plugin *plugin, struct slice run)
{
	for (size_t age = 1; plugin->turns && age <= TURNS_KEPT; age++) {
		const struct turn_entry *entry =
		    &plugin->turns[(plugin->next_turn + TURNS_KEPT - age) % TURNS_KEPT];

		if (!entry->run)
			break;
		if (slice_is(run, entry->run))
			return (struct turn){ entry->subject, entry->token };
	}
	return (struct turn){ 0 };
}

void
plugin_turn_started(struct plugin *plugin, struct slice run, const char *subject, const char *token)
{
	struct turn_entry *entry, oldest;

	/* The gateway runs only the first turn with an id, so a repeat cannot take the credit. */
	if (run.len == 0 || run.len > RUN_MAX_LEN || plugin_turn(plugin, run).subject)
		return;
	if (!plugin->turns)
		plugin->turns = xcalloc(TURNS_KEPT, sizeof(*plugin->turns));
	entry = &plugin->turns[plugin->next_turn];
	plugin->next_turn = (plugin->next_turn + 1) % TURNS_KEPT;
	oldest = *entry;
	*entry = (struct turn_entry){ slice_dup(run), xstrdup(subject), xstrdup(token) };
	/* Last, since the arguments may be borrowed from it. */
	entry_free(&oldest);
}

void
plugin_turn_emit(const struct plugin *plugin, struct buf *out, const char *run, const char *agent)
{
	struct turn turn = plugin_turn(plugin, slice_of(run));
	autofree char *own = agent ? xasprintf("agent:%s", agent) : NULL;

	redact_emit_text(plugin->daemon->redactor, out, "run", slice_of(run));
	emit_str(out, "subject", turn.subject ? turn.subject : own);
	emit_str(out, "token", turn.token);
}
