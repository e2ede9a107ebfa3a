/* Ops that read much of the store. Each gets a process of its own, whose lines pass to the peer. */
#include "audit/store.h"
#include "base/alloc.h"
#include "daemon/control/ops.h"
#include "privsep/helper.h"

#define MAX_QUERIES 32
#define MAX_WAITING (256 << 10)

struct query {
	struct op *op;
	struct helper *helper; /* NULL until the store holds all that came before the question */
};

static struct op *
query_end(struct query *query)
{
	struct op *op = query->op;

	daemon_of(op)->query_count--;
	helper_stop(query->helper);
	free(query);
	return op;
}

static void
on_gone(struct op *op)
{
	op_done(query_end(op->data), NULL);
}

static void
on_room(struct op *op)
{
	helper_pause(((struct query *)op->data)->helper, false);
}

static void
on_started(void *ctx, struct helper *helper)
{
	const struct op *op = ((struct query *)ctx)->op;
	json_t *setup = json_pack("{ss sO}", "op", op->name, "params", op->params);

	helper_send(helper,
	            (struct message){ MSG_SETUP, setup, slice_of(daemon_of(op)->config->home) });
}

static bool
on_message(void *ctx, struct message *message)
{
	struct query *query = ctx;
	const char *problem = json_get_str(message->fields, "problem");
	struct error err;

	if (message->type == MSG_ITEMS) {
		if (!slice_ends(message->payload, "\n"))
			return false;
		helper_pause(query->helper, op_lines(query->op, message->payload) > MAX_WAITING);
	} else if (problem) {
		error_as(&err, json_get_str(message->fields, "reason") ?: "", "%s", problem);
		op_fail(query_end(query), &err);
	} else if (message->payload.len > 0 && !slice_has(message->payload, SLICE("\n"))) {
		op_done_text(query_end(query), message->payload);
	} else {
		return false;
	}
	return true;
}

static void
on_lost(void *query)
{
	struct error err;

	error_set(&err, "the query's process ended early; ask again, and if that repeats, run "
	                "`gatelatch audit verify`");
	op_fail(query_end(query), &err);
}

static void
start(void *ctx, UNUSED const struct error *unwritten)
{
	static const struct helper_handler handler = { on_started, on_message, on_lost };
	struct query *query = ctx;
	struct op *op = query->op;

	if (op_left(op)) {
		on_gone(op);
		return;
	}
	query->helper = helper_start(daemon_of(op)->helpers, PROCESS_QUERY, &handler, query);
	op_on_gone(op, on_gone);
	op_on_room(op, on_room);
}

void
query_run(struct op *op)
{
	struct query *query = NEW(struct query);
	struct error err;

	query->op = op;
	op->data = query;
	if (++daemon_of(op)->query_count > MAX_QUERIES) {
		error_set(&err, "%d queries are already running; wait for one", MAX_QUERIES);
		op_fail(query_end(query), &err);
	} else if (json_object_get(op->params, "from")) {
		/* A follower asks again soon, and must not hurry the disk each time. */
		start(query, NULL);
	} else {
		store_after_flush(daemon_of(op)->store, start, query);
	}
}
