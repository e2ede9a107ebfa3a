/*
 * What the daemon reads back from the store's tables. Each line of the input is a row: a table, a
 * key and a value, with tabs between. Whatever loads must then bear being used.
 */
#include "approvals/queue/queue.h"
#include "base/alloc.h"
#include "history/history.h"
#include "scopes/jwt/keys.h"
#include "scopes/revoke.h"
#include "scopes/tokens.h"
#include "tests/fuzz/fuzz.h"

#define SEALED_CALL \
	"{\"v\":1,\"params\":{\"agentId\":\"main\",\"name\":\"SOUL.md\",\"content\":\"b\"}}"
#define LIVE_STATE                                                                           \
	"{\"file\":{\"content\":\"a\"},\"agents\":[{\"id\":\"main\"}],\"parsed\":{\"a\":1}," \
	"\"jobs\":[{\"id\":\"j\",\"name\":\"n\"}]}"

PLANTED(store_each);
PLANTED(store_get);
PLANTED(store_commit);
PLANTED(store_append);
PLANTED(keyring_load);

/* A callback that the store or the gateway owes. */
struct debt {
	change_done_fn *saved;
	answer_fn *answered;
	void *ctx;
	STAILQ_ENTRY(debt) link;
};

static struct slice rows;
static STAILQ_HEAD(, debt) debts = STAILQ_HEAD_INITIALIZER(debts);

static void
owe(struct debt debt)
{
	struct debt *copy = NEW(struct debt);

	*copy = debt;
	STAILQ_INSERT_TAIL(&debts, copy, link);
}

static void
settle(void)
{
	while (!STAILQ_EMPTY(&debts)) {
		autofree struct debt *debt = STAILQ_FIRST(&debts);

		STAILQ_REMOVE_HEAD(&debts, link);
		if (debt->saved)
			debt->saved(debt->ctx, NULL);
		else
			debt->answered(debt->ctx, &(struct answer){ ANSWER_OK, SLICE(LIVE_STATE) });
	}
}

static bool
next_row(struct slice *rest, const char *table, struct slice *key, struct slice *value)
{
	struct slice name;

	while (slice_split(rest, '\n', value))
		if (slice_split(value, '\t', &name) && slice_is(name, table) &&
		    slice_split(value, '\t', key))
			return true;
	return false;
}

bool
planted_store_each(struct store *store, const char *table, struct slice prefix, store_each_fn *each,
                   void *ctx, struct error *err)
{
	struct slice rest = rows, key, value;

	if (!rows.ptr)
		return real_store_each(store, table, prefix, each, ctx, err);
	while (next_row(&rest, table, &key, &value))
		if (slice_eq(slice_head(key, prefix.len), prefix) && !each(ctx, key, value, err))
			return false;
	return true;
}

/* No damage gets past a seal, so such a row holds a real call whatever the input says. */
static void
seal_call(struct buf *out, struct slice id)
{
	autofree char *path = xasprintf("%s/approvals.key", fuzz_home());
	autofree char *label = xasprintf("approvals.sealed/%.*s", SLICE_ARG(id));
	struct seal_key key;
	struct error err;

	assert(seal_key_load(path, &key, &err));
	seal(out, &key, slice_of(label), SLICE(SEALED_CALL));
}

bool
planted_store_get(struct store *store, const char *table, struct slice wanted, struct buf *out,
                  bool *found, struct error *err)
{
	struct slice rest = rows, key, value;

	if (!rows.ptr)
		return real_store_get(store, table, wanted, out, found, err);
	*found = false;
	while (!*found && next_row(&rest, table, &key, &value))
		*found = slice_eq(key, wanted);
	if (*found && strcmp(table, "approvals.sealed") == 0)
		seal_call(out, key);
	else if (*found)
		buf_add(out, value);
	return true;
}

void
planted_store_commit(struct store *store, struct change *change, change_done_fn *done, void *ctx)
{
	if (!rows.ptr) {
		real_store_commit(store, change, done, ctx);
		return;
	}
	change_free(change);
	if (done)
		owe((struct debt){ .saved = done, .ctx = ctx });
}

bool
planted_store_append(struct store *store, const char *kind, struct slice members)
{
	return rows.ptr || real_store_append(store, kind, members);
}

/* Parsing the keys would take most of the time, and no row needs them. */
bool
planted_keyring_load(struct keyring *ring, const char *home, struct error *err)
{
	return rows.ptr || real_keyring_load(ring, home, err);
}

static void
fuzz_tokens(struct slice input)
{
	struct error err;

	rows = input;

	struct tokens *tokens = tokens_open(fuzz_home(), fuzz_store(), NULL, NULL, &err);

	if (!tokens)
		return;
	tokens_tick(tokens);
	for (struct token *token = NULL; (token = tokens_next(tokens, token));) {
		json_auto_t *described = token_describe(token);

		assert(described);
		(void)!tokens_spend(tokens, token, &err);
	}
	(void)!tokens_revoke(tokens, &(struct selection){ 0 }, &(struct actor){ 0 }, NULL, NULL);
	for (struct token *token = NULL; (token = tokens_next(tokens, token));)
		assert(!token_live(token, NULL));
	tokens_close(tokens);
}

static void
call_gateway(UNUSED void *self, const struct outcall *call, UNUSED obstacle_fn *obstacle)
{
	assert(!call->params.ptr || is_json(call->params));
	owe((struct debt){ .answered = call->done, .ctx = call->ctx });
}

static const struct policy *
policy_in_force(UNUSED void *ctx)
{
	return fuzz_shipped();
}

static bool
no_lockdown(UNUSED void *ctx, UNUSED bool stops)
{
	return false;
}

static bool
is_reachable(UNUSED void *ctx)
{
	return true;
}

static bool
never_revoked(UNUSED void *ctx, UNUSED const char *token)
{
	return false;
}

static void
deny_again(UNUSED void *ctx, UNUSED const struct request *request, judged_fn *done, void *done_ctx)
{
	done(done_ctx, &(struct verdict){ .decision = DECISION_DENY, .reason = REASON_DENIED });
}

static struct approvals *
open_queue(struct error *err)
{
	const struct approvals_env env = {
		.store = fuzz_store(),
		.redactor = fuzz_redactor(),
		.keys = fuzz_home(),
		.gateway = { .call = call_gateway },
		.policy = policy_in_force,
		.judge = deny_again,
		.lockdown = no_lockdown,
		.reachable = is_reachable,
		.revoked = never_revoked,
	};

	return approvals_open(&env, err);
}

static void
on_reviewed(UNUSED void *ctx, const json_t *result, const struct error *err)
{
	assert(!result != !err);
}

static bool
vote_on(void *queue, struct slice text, struct error *err)
{
	json_auto_t *summary = json_parse(text, err);
	struct ballot ballot = { .approve = text.len % 4, .user = "ann" };

	assert(summary);
	ballot.grant_ms = text.len % 2 * MINUTE_MS;
	approvals_vote(queue, json_get_str(summary, "id") ?: "", &ballot, on_reviewed, NULL);
	settle();
	return true;
}

static void
fuzz_approvals(struct slice input)
{
	struct key_change removal = { .name = "ann", .fingerprint = "f", .user = "ann" };
	struct error err;

	rows = input;

	struct approvals *queue = open_queue(&err);
	struct held *held;

	if (!queue)
		return;
	settle();
	TAILQ_FOREACH (held, &queue->requests, link) {
		autobuf struct buf why_not = { 0 };

		(void)!grant_find(held, &why_not);
	}
	json_decref(approvals_grants(queue));
	(void)!approvals_page(fuzz_store(), &(struct approvals_page){ .limit = 3 }, vote_on, queue,
	                      &err);
	approvers_change(queue, &removal, on_reviewed, NULL);
	approvals_tick(queue);
	settle();
	approvals_cancel_token(queue, "t");
	approvals_revoke_grant(queue, "g", "ann", on_reviewed, NULL);
	settle();
	approvals_close(queue);
}

static void
on_drift(UNUSED void *ctx, const json_t *all)
{
	const json_t *drift = json_array_get(all, 0);

	assert(json_get_str(drift, "resource") && json_get_str(drift, "change"));
}

static void
on_blinded(UNUSED void *ctx, UNUSED const char *why)
{
}

static bool
never_paused(UNUSED void *ctx, UNUSED const char *job, UNUSED int64_t since)
{
	return false;
}

static bool
never(UNUSED void *ctx)
{
	return false;
}

static json_t *
no_config(UNUSED void *ctx)
{
	return NULL;
}

static void
read_history(struct history *history)
{
	struct error err;
	json_auto_t *list = history_list(history, &err);

	json_decref(history_drift(history, &err));
	json_decref(history_plan_rewind(
	    history, &(struct rewind){ "main", true, "2020-01-01T00:00:00Z", true }, &err));
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *resource = json_get_str(json_array_get(list, i), "resource");

		assert(resource);
		json_decref(history_get(history, resource, "2030-01-01T00:00:00Z", &err));
		json_decref(history_diff(history, resource, "0", NULL, &err));
		json_decref(history_plan_restore(history, resource, NULL, true, &err));
	}
	json_decref(history_accept(history, "SOUL.md", "ann", &err));
}

static void
fuzz_history(struct slice input)
{
	static struct approvals *queue;
	struct error err;

	rows = SLICE("");
	queue = queue ?: open_queue(&err);
	rows = input;

	const struct history_env env = {
		.home = fuzz_home(),
		.store = fuzz_store(),
		.redactor = fuzz_redactor(),
		.approvals = queue,
		.gateway = { .call = call_gateway },
		.drifted = on_drift,
		.blinded = on_blinded,
		.paused = never_paused,
		.jailed = never,
		.has_plugin = never,
		.rotated = never,
		.read_config = no_config,
	};
	struct history *history = history_open(&env, &err);

	if (!history)
		return;
	read_history(history);
	history_refresh(history, NULL, NULL);
	settle();
	read_history(history);
	settle();
	history_close(history);
}

const struct target row_targets[] = {
	{ "stored-token", fuzz_tokens },
	{ "stored-approval", fuzz_approvals },
	{ "stored-history", fuzz_history },
	{ 0 },
};
