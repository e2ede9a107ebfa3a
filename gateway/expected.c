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
	char *method;
	struct buf params;
	struct timer timer;
	LIST_ENTRY(expected) link;
};

/* The catalog's entry for METHOD:ACTION, or else for METHOD; or NULL. */
static const struct group *
sender_of(const struct gate *gate, struct slice method, struct slice params)
{
	const struct index *senders = &gate->policy->catalog->node_commands;
	autofree char *by_action = xasprintf("%.*s:%.*s", SLICE_ARG(method),
	                                     SLICE_ARG(scan_plain(scan_get(params, "action"))));

	return index_find(senders, slice_of(by_action)) ?: index_find(senders, method);
}

static void
forget(void *ctx)
{
	struct expected *self = ctx;

	LIST_REMOVE(self, link);
	timer_stop(&self->timer);
	buf_wipe(&self->params);
	free(self->method);
	free(self->id);
	free(self);
}

void
expected_begin(struct gate *gate, const char *id, const struct request *request)
{
	if (!sender_of(gate, request->method, request->params))
		return;

	struct expected *self = NEW(struct expected);

	*self = (struct expected){ xstrdup(id), slice_dup(request->method) };
	buf_add(&self->params, request->params);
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

/* The gateway's plugins add members of their own, but what was shown must not change. */
static bool
keeps_members(struct slice shown, struct slice sent)
{
	json_auto_t *wanted = shown.ptr ? json_parse(shown, NULL) : NULL;
	json_auto_t *actual = sent.ptr ? json_parse(sent, NULL) : NULL;
	const char *key;
	json_t *value;

	json_object_foreach (wanted, key, value)
		if (!json_equal(value, json_object_get(actual, key)))
			return false;
	return !shown.ptr || wanted;
}

/* The gateway trims what it is given. */
static bool
names(struct slice value, struct slice wanted)
{
	return slice_eq(slice_trim(scan_plain(value)), wanted);
}

static bool
sends(const struct gate *gate, const char *method, struct slice given, struct slice node,
      struct slice command, struct slice params)
{
	const struct group *sender = sender_of(gate, slice_of(method), given);
	struct slice target = scan_get(given, "nodeId");

	return sender && (!target.ptr || names(target, node)) &&
	       (patterns_match(sender->sends, command) ||
	        names(params_first(given, sender->sends_named), command)) &&
	       keeps_members(params_first(given, sender->sends_with), params);
}

bool
expected_command(struct gate *gate, struct slice node, struct slice command, struct slice params)
{
	const struct expected *tool;
	const struct underway *call;

	LIST_FOREACH (tool, &gate->expected, link)
		if (sends(gate, tool->method, buf_slice(&tool->params), node, command, params))
			return true;
	LIST_FOREACH (call, upstream_underway(gate->upstream), link)
		if (sends(gate, call->method, buf_slice(&call->params), node, command, params))
			return true;
	return false;
}
