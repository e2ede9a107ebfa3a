/* Taking a request in: join an identical one, or preview it and make it durable. */
#include <fnmatch.h>

#include "approvals/queue/queue.h"
#include "approvals/signature.h"
#include "audit/redact.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/json_input.h"
#include "base/random.h"
#include "policies/catalog/catalog.h"
#include "scopes/tokens.h"

/* Of memory, for one subject's open requests. A preview can be many times its request's size. */
#define SUBJECT_BYTES ((size_t)64 << 20)
#define BYTES_PER_VALUE 200
#define MAX_JOINED 16

static void
record_refusal(struct approvals *queue, const json_t *summary, const char *reason,
               const char *message)
{
	static const char *const copied[] = {
		"subject", "token", "peer", "method", "effect", "agent", "resource",
	};
	autobuf struct buf members = { 0 };

	for (size_t i = 0; i < COUNT(copied); i++)
		emit_str(&members, copied[i], json_get_str(summary, copied[i]));
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", reason);
	redact_emit_text(queue->env.redactor, &members, "message", slice_of(message));
	store_append(queue->env.store, "refusal", buf_slice(&members));
}

/* For a request that never became durable. body, if present, is the gateway's own error. */
static void
turn_away(struct held *held, const struct error *err, struct slice body)
{
	struct outcome outcome = { .body = body, .details = buf_slice(&held->conflict) };

	if (!body.ptr) {
		outcome.reason = *err->reason ? err->reason : REASON_BAD_REQUEST;
		outcome.message = err->text;
	}
	held->dropped = true;
	record_refusal(held->queue, held->summary, err->reason, err->text);
	waiters_finish(held, &outcome);
}

static void
on_held(struct held *held, const struct error *err)
{
	if (err)
		turn_away(held, err, NO_SLICE);
}

static void
record_held(struct held *held, struct change *change)
{
	json_t *members = json_copy(held->summary);

	/* The store adds the gateway, and the record's own members say the rest. */
	json_object_del(members, "id");
	json_object_del(members, "gateway");
	json_object_del(members, "votes");
	json_object_update(members, held->shown);
	change_record(change, "call", buf_slice(&held->call_record));
	buf_free(&held->call_record);
	held_record(held, change, "held", members);
}

static void
describe(struct held *held)
{
	json_t *preview = json_object_get(held->shown, "preview");

	json_object_set(held->summary, "summary", json_object_get(preview, "summary"));
	json_object_set(held->summary, "warnings", json_object_get(preview, "warnings"));
	quorum_describe(held->queue, held->summary);

	json_auto_t *view = held_view(held);

	json_set_text(held->summary, "digest", approval_digest(view).text);
}

static void
store_request(struct held *held)
{
	struct change change = { 0 };
	autobuf struct buf unused = { 0 };
	json_t *grant = grant_find(held, &unused);

	json_set_text(held->summary, "grantNotUsed", grant ? NULL : buf_str(&unused));
	record_held(held, &change);
	stored_put_request(held, &change);
	if (grant) {
		json_object_set(held_draft(held), "grant", json_object_get(grant, "id"));
		json_object_set(held_draft(held), "approver", json_object_get(grant, "approver"));
		grant_use(grant, &change);
		held_record(held, &change, "approved", NULL);
	}
	held_save(held, grant ? STATE_APPROVED : STATE_PENDING, &change, on_held);
}

static size_t
weigh(json_t *value)
{
	size_t bytes = BYTES_PER_VALUE + json_string_length(value);
	const char *key;
	json_t *inner;
	size_t at;

	json_object_foreach (value, key, inner)
		bytes += strlen(key) + weigh(inner);
	json_array_foreach (value, at, inner)
		bytes += weigh(inner);
	return bytes;
}

/* Only the others count, so that any one request can be held. */
static bool
has_memory(const struct held *held, struct error *err)
{
	const char *subject = held_text(held, "subject");
	const struct held *other;
	size_t bytes = 0;

	TAILQ_FOREACH (other, &held->queue->requests, link)
		if (other != held && other->shown && state_is_open(other->state) &&
		    !other->dropped && strcmp(held_text(other, "subject"), subject) == 0)
			bytes += weigh(other->shown) + weigh(other->sealed);
	return bytes < SUBJECT_BYTES ||
	       error_as(err, REASON_RATE_LIMITED,
	                "the requests of %s that wait for approval take over %zu MiB; have some "
	                "decided first (`gatelatch approvals list`)",
	                subject, SUBJECT_BYTES >> 20);
}

static bool
make_preview(struct held *held, struct error *err)
{
	const struct approvals_env *env = &held->queue->env;
	const struct effect *effect =
	    catalog_effect(env->policy(env->ctx)->catalog, slice_of(held_text(held, "effect")));

	if (!has_memory(held, err))
		return false;
	if (!preview_check_guard(&held->live, err)) {
		preview_emit_conflict(&held->live, &held->conflict);
		return false;
	}
	held->shown = preview_make(&held->live, held->summary, effect ? effect->about : NULL,
	                           env->store, err);
	if (!held->shown)
		return false;
	json_object_set(held->sealed, "basis", held->live.basis);
	describe(held);
	return true;
}

static void
on_live_state(struct live_state *live, const struct error *err)
{
	struct held *held = CONTAINER(live, struct held, live);
	struct error why;

	if (!err && make_preview(held, &why)) {
		store_request(held);
		live_state_free(live);
		return;
	}
	turn_away(held, err ? err : &why,
	          live->refusal.len > 0 ? buf_slice(&live->refusal) : NO_SLICE);
	held->busy = false;
	held_step(held);
}

static void
on_log_flushed(void *ctx, const struct error *err)
{
	struct held *held = ctx;

	if (err)
		on_live_state(&held->live, err);
	else
		held_read_live(held, on_live_state);
}

static void
emit_call(struct approvals *queue, struct buf *out, const struct ask *ask, const char *id)
{
	struct redaction how = { .secrets = ask->verdict->secrets };

	buf_add(out, ask->members);
	emit_str(out, "subject", ask->request.subject);
	emit_str(out, "token", ask->token);
	emit_str(out, "peer", ask->peer);
	emit_slice(out, "method", ask->request.method);
	verdict_emit(out, ask->verdict);
	emit_str(out, "approval", id);
	/* Only the preview knows all of a config's secrets, so the `held` record has these. */
	if (!slice_starts(ask->request.method, "config."))
		redact_emit(queue->env.redactor, out, "params", ask->request.params, &how);
}

static json_t *
summarise(const struct approvals *queue, const struct ask *ask)
{
	const struct verdict *verdict = ask->verdict;
	struct slice rest = slice_of(verdict->effects);
	json_t *summary = json_pack("{s[] s[]}", "effects", "votes");
	autobuf struct buf resource = { 0 };
	autobuf struct buf run = { 0 };
	struct slice effect;

	while (slice_split(&rest, ' ', &effect))
		json_array_append_new(json_object_get(summary, "effects"), json_text(effect));
	redact_text(queue->env.redactor, &resource, slice_of(verdict->resource));
	redact_text(queue->env.redactor, &run, slice_of(ask->tool.run ?: ""));
	json_object_set_new(summary, "method", json_text(ask->request.method));
	json_set_text(summary, "gateway", store_gateway(queue->env.store));
	json_set_text(summary, "subject", ask->request.subject);
	json_set_text(summary, "token", ask->token);
	json_set_text(summary, "minter", ask->minter);
	json_set_text(summary, "peer", ask->peer);
	json_set_text(summary, "effect", verdict->effect);
	json_set_text(summary, "scope", verdict->scope);
	json_set_text(summary, "also", buf_str(&verdict->also));
	json_set_text(summary, "rule", verdict->rule);
	json_set_text(summary, "agent", verdict->agent);
	json_set_text(summary, "resource", buf_str(&resource));
	json_set_text(summary, "readOnlyOf", ask->tool.read_only_of);
	json_set_text(summary, "untrusted", ask->tool.untrusted);
	json_set_text(summary, "run", buf_str(&run));
	json_set_text(summary, "startedBy", ask->tool.started_by);
	if (ask->tool.by_stranger)
		json_object_set_new(summary, "byStranger", json_true());
	return summary;
}

static bool
set_params(json_t *sealed, const char *key, struct slice text, struct error *err)
{
	if (text.len > APPROVAL_MAX_PARAMS)
		return error_as(
		    err, REASON_BAD_REQUEST,
		    "this change needs approval, and at over %zu MiB it is too large to "
		    "review; split it up",
		    APPROVAL_MAX_PARAMS >> 20);
	if (text.len == 0)
		return true;

	struct error why;
	json_t *params = json_parse_input(text, &why);

	if (!params)
		return error_as(err, REASON_BAD_REQUEST, "its params cannot be held: %s", why.text);
	json_object_set_new(sealed, key, params);
	return true;
}

/* The same for the same call, whatever the order of its keys. */
static struct digest_text
identify(const struct ask *ask, json_t *params)
{
	json_auto_t *call = json_pack("[o i o O?]", json_text(slice_of(ask->request.subject)),
	                              (int)ask->applier, json_text(ask->request.method), params);
	autofree char *text = json_dumps(call, JSON_COMPACT | JSON_SORT_KEYS);

	if (!text)
		abort();
	return sha256_hex(slice_of(text));
}

static json_t *
capture(const struct ask *ask, struct error *err)
{
	const struct verdict *verdict = ask->verdict;
	json_auto_t *sealed =
	    json_pack("{si si}", "applier", (int)ask->applier, "native", (int)verdict->native);
	autobuf struct buf scopes = { 0 };

	if (!set_params(sealed, "params", ask->request.params, err) ||
	    !set_params(sealed, "sendParams", buf_slice(&verdict->send_params), err))
		return NULL;
	json_set_text(sealed, "sendMethod", verdict->send_method);
	json_set_text(sealed, "reply", buf_str(&verdict->reply));
	json_set_text(sealed, "secrets", verdict->secrets);
	json_set_text(sealed, "resource", verdict->resource);
	json_set_text(sealed, "identity", identify(ask, json_object_get(sealed, "params")).text);
	if (ask->request.scopes) {
		scopes_format(&scopes, ask->request.scopes);
		json_object_set_new(sealed, "scopes", json_text(buf_slice(&scopes)));
	}
	return TAKE(sealed);
}

static struct held *
find_identical(const struct approvals *queue, const json_t *sealed)
{
	struct held *held;

	TAILQ_FOREACH (held, &queue->requests, link) {
		bool lapsed = held->state != STATE_SENDING && clock_now() >= held->expires;

		if (!held->dropped && !held->cancel && !held->outdated && !lapsed &&
		    json_equal(json_object_get(held->sealed, "identity"),
		               json_object_get(sealed, "identity")))
			return held;
	}
	return NULL;
}

static void
on_joined(void *ctx, UNUSED const struct error *err)
{
	struct held *held = ctx;

	held->owed--;
	held_step(held);
}

/* A request outlives its token while another that asked for the same is good. */
static void
note_joined(struct held *held, const struct ask *ask, struct change *change)
{
	json_t *earlier = json_object_get(held->summary, "joined");

	if (!ask->token || strcmp(ask->token, held_text(held, "token")) == 0 ||
	    json_object_size(earlier) >= MAX_JOINED)
		return;

	json_auto_t *joined = json_copy(earlier) ?: json_object();

	json_object_set_new(joined, ask->token, json_text(slice_of(ask->minter ?: "")));
	json_object_set(held->summary, "joined", joined);
	json_object_set(held->draft, "joined", joined);
	/* Otherwise its next save stores it. */
	if (!held->busy)
		stored_put_summary(held, held->summary, change);
}

static void
join(struct held *held, const struct ask *ask, struct waiter *waiter)
{
	autobuf struct buf members = { 0 };
	struct change change = { 0 };

	emit_call(held->queue, &members, ask, held->id);
	emit_bool(&members, "repeat", true);
	change_record(&change, "call", buf_slice(&members));
	if (state_is_open(held->state))
		note_joined(held, ask, &change);
	else
		held->replayed = true;
	waiter_attach(waiter, held);
	held->owed++;
	store_commit(held->queue->env.store, &change, on_joined, held);
}

static bool
has_room(const struct approvals *queue, const char *subject, struct error *err)
{
	const struct held *held;
	int64_t open = 0;

	TAILQ_FOREACH (held, &queue->requests, link)
		if (state_is_open(held->state) && !held->dropped &&
		    strcmp(held_text(held, "subject"), subject) == 0)
			open++;
	if (open < queue_rules(queue)->max_pending)
		return true;
	return error_as(err, REASON_RATE_LIMITED,
	                "%s already has %d requests waiting for approval, which is the limit; have "
	                "some decided first (`gatelatch approvals list`)",
	                subject, (int)open);
}

static bool
is_free_id(const struct approvals *queue, const char *id)
{
	return fnmatch("[0-9a-z][0-9a-z][0-9a-z][0-9a-z]-[0-9a-z][0-9a-z][0-9a-z][0-9a-z]", id,
	               0) == 0 &&
	       !held_find(queue, id) && !stored_id_taken(queue->env.store, id);
}

void
approvals_new_id(const struct approvals *queue, char id[APPROVAL_ID_SIZE])
{
	do {
		random_name(id, APPROVAL_ID_SIZE);
		id[APPROVAL_ID_SIZE / 2 - 1] = '-';
	} while (!is_free_id(queue, id));
}

static void
start(struct held *held, const struct ask *ask)
{
	struct change barrier = { 0 };
	int64_t now = clock_now();
	char id[APPROVAL_ID_SIZE];

	if (!ask->id || !is_free_id(held->queue, ask->id) ||
	    !slice_copy(slice_of(ask->id), id, sizeof(id)))
		approvals_new_id(held->queue, id);
	memcpy(held->id, id, sizeof(id));
	held->expires = now + quorum_rule(held->queue, held->summary).expiry;
	json_set_text(held->summary, "id", held->id);
	json_set_text(held->summary, "createdAt", clock_format(now).text);
	json_set_text(held->summary, "expiresAt", clock_format(held->expires).text);
	emit_call(held->queue, &held->call_record, ask, held->id);
	/* The preview lists what the subject just did, and those records may still be queued. */
	held->busy = true;
	store_commit(held->queue->env.store, &barrier, on_log_flushed, held);
}

bool
approvals_hold(struct approvals *queue, const struct ask *ask, struct waiter *waiter,
               struct error *err)
{
	json_auto_t *summary = summarise(queue, ask);
	json_auto_t *sealed = capture(ask, err);
	struct held *held = sealed ? find_identical(queue, sealed) : NULL;

	if (held) {
		join(held, ask, waiter);
		return true;
	}
	if (!sealed || !has_room(queue, ask->request.subject, err)) {
		record_refusal(queue, summary, err->reason, err->text);
		return false;
	}
	held = held_new(queue);
	held->summary = TAKE(summary);
	held->sealed = TAKE(sealed);
	waiter_attach(waiter, held);
	start(held, ask);
	return true;
}
