/*
 * Notes are written in the jail, by calls that do not pass through gatelatch. So a note's writer is
 * the tool call that was running when the kernel says that the note changed.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "history/history.h"
#include "history/state.h"

#define WRITERS_KEPT 128
/* File times lag the clock by a tick. */
#define TICK_MS 20

static bool
can_write(const char *tool)
{
	static const char *const tools[] = { "exec",  "sandbox_exec", "process",
		                             "write", "edit",         "apply_patch" };

	for (size_t i = 0; i < COUNT(tools); i++)
		if (strcmp(tool, tools[i]) == 0)
			return true;
	return false;
}

void
history_tool_began(struct history *history, const struct tool_call *call, const char *id,
                   const struct author *author)
{
	if (!history || !can_write(call->tool))
		return;

	json_t *writer = json_pack("{ss ss+ ss ss* ss* sI}", "origin", "memory", "subject",
	                           "agent:", call->agent, "agent", call->agent, "call", id, "path",
	                           call->path, "from", (json_int_t)(clock_now() - TICK_MS));

	author_describe(history, author, writer);
	json_array_append_new(history->writers, writer);
	if (json_array_size(history->writers) > WRITERS_KEPT)
		json_array_remove(history->writers, 0);
}

void
history_tool_ended(struct history *history, const char *agent, const char *id)
{
	autofree char *notes = xasprintf(LOOK_NOTES "%s", agent);

	for (size_t i = history ? json_array_size(history->writers) : 0; i-- > 0;) {
		json_t *writer = json_array_get(history->writers, i);

		if (json_member_is(writer, "agent", agent) && json_member_is(writer, "call", id) &&
		    !json_object_get(writer, "until")) {
			json_object_set_new(writer, "until", json_integer(clock_now()));
			look_now(history, notes);
			return;
		}
	}
}

/* Of calls that overlap: the one that names the file, else one that has read untrusted text. */
json_t *
writer_of(const struct history *history, const char *resource, int64_t time)
{
	json_t *writer, *best = NULL;
	int most = 0;
	size_t i;

	json_array_foreach (history->writers, i, writer) {
		struct slice path = json_slice(json_object_get(writer, "path"));
		int64_t from = json_get_int(writer, "from", 0);
		int weight = slice_eq(path, file_path(resource))    ? 3
		             : path.ptr                             ? 0
		             : json_object_get(writer, "untrusted") ? 2
		                                                    : 1;

		/* A call whose end was never reported does not run for ever. */
		if (weight >= most && from <= time &&
		    time <= json_get_int(writer, "until", from + HOUR_MS) &&
		    slice_is(file_agent(resource), json_get_str(writer, "agent"))) {
			best = writer;
			most = weight;
		}
	}
	return best;
}
