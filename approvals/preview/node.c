/* A node that asks to be paired, and a command that is to be sent to one. */
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"

/* Enough of an id to tell two nodes apart. */
#define ID_SHOWN 12
#define WARNING_NODE "node_command"

static struct slice
text_at(const struct page *page, const char *key, size_t most)
{
	return slice_head(json_slice(json_object_get(page->params, key)), most);
}

static bool
runs_programs(struct slice command)
{
	return slice_starts(slice_trim(command), "system.run");
}

static void
list_commands(struct page *page, json_t *fields, const char *name, const char *key)
{
	autobuf struct buf text = { 0 };
	json_t *command;
	size_t i;

	json_array_foreach (json_object_get(page->params, key), i, command)
		buf_printf(&text, "%s%s", i > 0 ? ", " : "", json_string_value(command) ?: "");
	page_field(fields, name, text.len > 0 ? buf_slice(&text) : SLICE("none"));
}

static void
show_pairing(UNUSED const struct live_state *live, struct page *page)
{
	size_t count = json_array_size(json_object_get(page->params, "commands"));
	bool paired = json_object_get(page->params, "approved") != NULL;
	json_t *fields = page_fields(page, "Node");

	page_summary(page,
	             paired ? "Let the node \"%.*s\" offer %zu more command%s"
	                    : "Pair the node \"%.*s\", which offers %zu command%s",
	             SLICE_ARG(text_at(page, "name", SIZE_MAX)), count, count == 1 ? "" : "s");
	page_field(fields, "name", text_at(page, "name", SIZE_MAX));
	page_field(fields, "platform", text_at(page, "platform", SIZE_MAX));
	page_field(fields, "id", text_at(page, "nodeId", SIZE_MAX));
	list_commands(page, fields, paired ? "new commands" : "commands", "commands");
	if (paired)
		list_commands(page, fields, "approved before", "approved");
	warn_of_text(page, NULL, page->params);
}

/* The warning names the command and the node, so that a grant covers no other. */
static void
show_command(const struct live_state *live, struct page *page)
{
	struct slice command = text_at(page, "command", 80);
	struct slice name = live->plain ? text_at(page, "name", SIZE_MAX) : NO_SLICE;

	page_summary(page, "Send %.*s to the node %.*s", SLICE_ARG(command),
	             SLICE_ARG(name.ptr ? name : text_at(page, "nodeId", ID_SHOWN)));
	if (runs_programs(command))
		page_warn(page, WARNING_HOST_COMMAND, "Runs a program on the node, in no jail.");
	else
		page_warn(page, WARNING_NODE, "Has the node %.*s carry out %.*s.",
		          SLICE_ARG(text_at(page, "nodeId", ID_SHOWN)), SLICE_ARG(command));
	if (page->params)
		page_leaves(page_fields(page, "Parameters"), "", page->params);
	warn_of_text(page, NULL, page->params);
}

const struct previewer pairing_previewer = { .kind = PREVIEW_CALL, .show = show_pairing };
const struct previewer command_previewer = { .kind = PREVIEW_CALL, .show = show_command };
