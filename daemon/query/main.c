/* A query: the process that answers one question from the store, which it can only read. */
#include "approvals/review.h"
#include "audit/review.h"
#include "audit/store.h"
#include "privsep/child.h"

#define BATCH_BYTES (64 << 10)

struct query {
	struct child child;
	struct buf lines;
};

/* Blocks while the core's peer is slow. */
static void
send_lines(struct query *query)
{
	if (query->lines.len > 0)
		ipc_send(query->child.core,
		         (struct message){ MSG_ITEMS, NULL, buf_slice(&query->lines) });
	ipc_flush(query->child.core);
	buf_truncate(&query->lines, 0);
}

static bool
add_item(void *ctx, struct slice item, UNUSED struct error *err)
{
	struct query *query = ctx;

	rpc_format_item(&query->lines, item);
	if (query->lines.len >= BATCH_BYTES)
		send_lines(query);
	return true;
}

static json_t *
list_approvals(struct query *query, struct store *store, json_t *params, struct error *err)
{
	struct approvals_page page = { 0 };
	json_int_t limit = INT64_MAX;
	json_error_t fault;
	int all = false;

	if (json_unpack_ex(params, &fault, 0, "{s?b s?I s?s !}", "all", &all, "limit", &limit,
	                   "before", &page.before) != 0) {
		error_as(err, REASON_USAGE, "wrong params for approvals.list: %s", fault.text);
		return NULL;
	}
	if (limit < 1) {
		error_as(err, REASON_USAGE, "limit is a whole number from 1");
		return NULL;
	}
	if (!all && limit == INT64_MAX && !page.before)
		return approvals_list(store, add_item, query, err) ? json_object() : NULL;
	page.limit = (uint64_t)limit;
	if (!approvals_page(store, &page, add_item, query, err))
		return NULL;
	return json_pack("{ss*}", "before", *page.earlier ? page.earlier : NULL);
}

/* The store and its archives are opened first, so that the confined process need open no file. */
static json_t *
answer(struct query *query, const struct message *setup, struct error *err)
{
	const char *op = json_get_str(setup->fields, "op");
	json_t *params = json_object_get(setup->fields, "params");
	autofree char *home = slice_dup(setup->payload);
	struct store *store = store_open_reader(home, err);
	json_t *result = NULL;

	if (store && store_hold_archives(store, err) &&
	    child_confine(&query->child, &(struct child_needs){ 0 }, err))
		result = strcmp(op, "approvals.list") == 0
		             ? list_approvals(query, store, params, err)
		             : review_run(store, op, params, add_item, query, err);
	store_close(store);
	return result;
}

static void
on_setup(void *ctx, struct message *setup)
{
	struct query *query = ctx;
	struct error err;
	json_auto_t *result = answer(query, setup, &err);
	autobuf struct buf text = { 0 };

	send_lines(query);
	if (result)
		json_append(&text, result);
	ipc_send(
	    query->child.core,
	    (struct message){ MSG_RESULT, result ? NULL : failure_fields(&err), buf_slice(&text) });
}

int
main(UNUSED int argc, char **argv)
{
	struct query query = { .child = { .message = on_setup, .ctx = &query } };

	store_trap_faults();
	child_run(&query.child, argv);
}
