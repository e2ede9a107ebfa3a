#include "gateway/expected.h"

#include "base/alloc.h"
#include "base/scan.h"
#include "gateway/upstream.h"
#include "policies/params.h"
#include "policies/rules.h"

/* A tool's end may never be reported. */
#define LONGEST_MS (5 * MINUTE_MS)

struct expected {
	char *id;
	struct underway call;
	struct timer timer;
	LIST_ENTRY(expected) link;
};

/* The catalog's entry for TOOL:ACTION or METHOD:COMMAND, or else for the name alone; or NULL. */
static const struct group *
sender_of(const struct gate *gate, struct slice method, struct slice params)
{
	const struct index *senders = &gate->policy->catalog->node_commands;
	struct slice action =
	    scan_get(params, slice_starts(method, "tool.") ? "action" : "command");
	autofree char *by_action =
	    xasprintf("%.*s:%.*s", SLICE_ARG(method), SLICE_ARG(scan_plain(action)));

	return index_find(senders, slice_of(by_action)) ?: index_find(senders, method);
}

static void
forget(void *ctx)
{
	struct expected *self = ctx;

	LIST_REMOVE(self, link);
	timer_stop(&self->timer);
	underway_end(&self->call);
	free(self->id);
	free(self);
}

void
expected_begin(struct gate *gate, const char *id, const struct request *request)
{
	if (!sender_of(gate, request->method, request->params))
		return;

	struct expected *self = NEW(struct expected);

	*self = (struct expected){ xstrdup(id), { slice_dup(request->method) } };
	buf_add(&self->call.params, request->params);
	timer_start(&self->timer, gate->loop, LONGEST_MS, forget, self);
	LIST_INSERT_HEAD(&gate->expected, self, link);
}

void
expected_end(struct gate *gate, const char *id)
{
	for (struct expected *next, *self = LIST_FIRST(&gate->expected); self; self = next) {
		next = LIST_NEXT(self, link);
		if (!id || strcmp(self->id, id) == 0)
			forget(self);
	}
}

/* A new value, or NULL. */
static json_t *
parse_params(struct slice text)
{
	return slice_trim(text).len > 0 ? json_parse(text, NULL) : json_object();
}

/* A tool gives its params as JSON in a string. */
static bool
has_shown_params(const struct group *sender, struct slice given, struct slice sent)
{
	autobuf struct buf text = { 0 };
	struct slice params = params_first(given, sender->sends_with);
	json_auto_t *shown = parse_params(scan_string(params, &text) ? buf_slice(&text) : params);
	json_auto_t *actual = parse_params(sent);

	for (size_t i = 0; i < node_count(sender->adds); i++)
		if (!json_object_get(shown, list_text(sender->adds, i)))
			json_object_del(actual, list_text(sender->adds, i));
	return json_equal(shown, actual);
}

/* The gateway trims what it is given. */
static bool
names(struct slice value, struct slice wanted)
{
	return slice_eq(slice_trim(scan_plain(value)), wanted);
}

static bool
accounts_for(const struct gate *gate, struct underway *call, struct slice node,
             struct slice command, struct slice params)
{
	struct slice given = buf_slice(&call->params);
	const struct group *sender = sender_of(gate, slice_of(call->method), given);
	struct slice target = scan_get(given, "nodeId");

	if (!sender || call->commands_sent >= sender->times || (target.ptr && !names(target, node)))
		return false;
	if (!patterns_match(sender->sends, command) &&
	    !names(params_first(given, sender->sends_named), command))
		return false;
	if (sender->sends_with && !has_shown_params(sender, given, params))
		return false;
	if (!sender->trial || !slice_is(scan_get(params, sender->trial), "true"))
		call->commands_sent++;
	return true;
}

bool
expected_take(struct gate *gate, struct slice node, struct slice command, struct slice params)
{
	struct expected *tool;
	struct underway *call;

	/* Calls first: each names its node, so a tool's one command is not spent in its place. */
	LIST_FOREACH (call, upstream_underway(gate->upstream), link)
		if (accounts_for(gate, call, node, command, params))
			return true;
	LIST_FOREACH (tool, &gate->expected, link)
		if (accounts_for(gate, &tool->call, node, command, params))
			return true;
	return false;
}
