#include "approvals/queue/queue.h"

#include "base/alloc.h"
#include "base/clock.h"

#define SEAL_KEY_FILE "approvals.key"
#define REVOKED "the token that asked for it was revoked"

struct held *
held_new(struct approvals *queue)
{
	struct held *held = NEW(struct held);

	held->queue = queue;
	STAILQ_INIT(&held->queued_votes);
	TAILQ_INSERT_TAIL(&queue->requests, held, link);
	return held;
}

static void
held_free(struct held *held)
{
	TAILQ_REMOVE(&held->queue->requests, held, link);
	while (held->waiters)
		waiter_detach(held->waiters);
	live_state_free(&held->live);
	json_decref(held->summary);
	json_decref(held->shown);
	json_decref(held->sealed);
	json_decref(held->draft);
	json_decref(held->grant);
	buf_free(&held->answer);
	buf_free(&held->conflict);
	buf_free(&held->call_record);
	free(held);
}

struct held *
held_find(const struct approvals *queue, const char *id)
{
	struct held *held;

	TAILQ_FOREACH (held, &queue->requests, link)
		if (strcmp(held->id, id) == 0)
			return held;
	return NULL;
}

const struct approval_rules *
queue_rules(const struct approvals *queue)
{
	return queue->env.policy(queue->env.ctx)->approvals;
}

static bool
was_asked_by(const struct held *held, const char *token)
{
	return strcmp(held_text(held, "token"), token) == 0 ||
	       json_object_get(json_object_get(held->summary, "joined"), token);
}

/* just is a token that is known to be revoked; or "". */
static bool
all_revoked(const struct held *held, const char *just)
{
	const struct approvals_env *env = &held->queue->env;
	const char *token = json_get_str(held->summary, "token");
	json_t *minter;

	if (!token || (strcmp(token, just) != 0 && !env->revoked(env->ctx, token)))
		return false;
	json_object_foreach (json_object_get(held->summary, "joined"), token, minter)
		if (strcmp(token, just) != 0 && !env->revoked(env->ctx, token))
			return false;
	return true;
}

void
held_check_token(struct held *held)
{
	if (all_revoked(held, ""))
		held->cancel = REVOKED;
}

static void
step_open(struct held *held)
{
	if (held->state == STATE_SENDING)
		return;
	if (held->cancel) {
		held_end(held, STATE_CANCELLED, NULL, "%s", held->cancel);
	} else if (clock_now() >= held->expires) {
		held_end(held, STATE_EXPIRED, NULL, "%s",
		         held->state == STATE_PENDING ? "nobody approved it in time"
		                                      : "it could not be sent in time");
	} else {
		while (!held->busy && !STAILQ_EMPTY(&held->queued_votes))
			votes_count(held);
		if (!held->busy && held->state == STATE_APPROVED)
			held_apply(held);
	}
}

static void
step_ended(struct held *held)
{
	while (!STAILQ_EMPTY(&held->queued_votes))
		votes_count(held);
	if (!held->dropped)
		waiters_deliver(held);
}

void
held_step(struct held *held)
{
	/* Callbacks may come back into the queue; this keeps held alive until they are through. */
	held->owed++;
	if (held->state != STATE_NEW && state_is_open(held->state))
		waiters_tell(held);
	held_check_token(held);
	if (!held->busy && !state_is_open(held->state))
		step_ended(held);
	else if (!held->busy && !held->dropped)
		step_open(held);
	if (--held->owed == 0 && held->dropped && !held->busy)
		held_free(held);
}

void
approvals_tick(struct approvals *queue)
{
	struct held *next;

	grants_tick(queue);
	for (struct held *held = TAILQ_FIRST(&queue->requests); held; held = next) {
		next = TAILQ_NEXT(held, link);
		if (next)
			next->owed++;
		held_step(held);
		if (next)
			next->owed--;
	}
}

void
approvals_cancel_token(struct approvals *queue, const char *token)
{
	struct held *held;

	grants_cancel_token(queue, token);
	TAILQ_FOREACH (held, &queue->requests, link) {
		if (!was_asked_by(held, token) || !all_revoked(held, token))
			continue;
		held->cancel = REVOKED;
		if (!held->busy && !held->dropped && state_is_open(held->state))
			step_open(held);
	}
}

bool
approvals_need_token(void *ctx, const char *token)
{
	const struct approvals *queue = ctx;
	const struct held *held;
	const char *id;
	json_t *grant;

	TAILQ_FOREACH (held, &queue->requests, link)
		if (was_asked_by(held, token))
			return true;
	json_object_foreach (queue->grants, id, grant)
		if (json_member_is(grant, "token", token))
			return true;
	return false;
}

static void
recover(struct held *held)
{
	if (store_is_backup(held->queue->env.store))
		held->cancel = "the store was restored from a backup, so it may have run already";
	if (held->state == STATE_SENDING)
		held_end(held, STATE_UNKNOWN, NULL, "gatelatch stopped while it was being sent");
	else if (held->cancel && state_is_open(held->state))
		step_open(held);
}

static bool
has_guards(const struct approvals_env *env, struct error *err)
{
	return (env->policy && env->judge && env->lockdown && env->reachable && env->revoked) ||
	       error_set(err, "the approval queue was not given all of its guards");
}

struct approvals *
approvals_open(const struct approvals_env *env, struct error *err)
{
	struct approvals *queue = NEW(struct approvals);
	autofree char *key = xasprintf("%s/" SEAL_KEY_FILE, env->keys);
	struct held *held;

	queue->env = *env;
	queue->grants = json_object();
	queue->revisions = json_object();
	TAILQ_INIT(&queue->requests);
	if (!has_guards(env, err) || !seal_key_load(key, &queue->key, err) ||
	    !approvers_load(queue, err) || !stored_load(queue, err) || !grants_load(queue, err)) {
		approvals_close(queue);
		return NULL;
	}
	TAILQ_FOREACH (held, &queue->requests, link)
		recover(held);
	return queue;
}

void
approvals_close(struct approvals *queue)
{
	if (!queue)
		return;
	for (struct held *held = TAILQ_FIRST(&queue->requests), *next; held; held = next) {
		next = TAILQ_NEXT(held, link);
		/* Votes that are still queued are told that it has ended. */
		held->dropped = true;
		while (!STAILQ_EMPTY(&held->queued_votes))
			votes_count(held);
		held_free(held);
	}
	json_decref(queue->grants);
	json_decref(queue->approvers);
	json_decref(queue->revisions);
	explicit_bzero(&queue->key, sizeof(queue->key));
	free(queue);
}

void
approvals_watch(struct approvals *queue, struct approvals_watcher *watcher)
{
	watcher->next = queue->watchers;
	queue->watchers = watcher;
}

void
approvals_unwatch(struct approvals *queue, struct approvals_watcher *watcher)
{
	if (queue->next_watcher == watcher)
		queue->next_watcher = watcher->next;
	for (struct approvals_watcher **at = &queue->watchers; *at; at = &(*at)->next) {
		if (*at == watcher) {
			*at = watcher->next;
			return;
		}
	}
}

void
queue_announce(struct held *held)
{
	struct approvals *queue = held->queue;
	json_auto_t *view = held_view(held);

	for (struct approvals_watcher *w = queue->watchers; w; w = queue->next_watcher) {
		queue->next_watcher = w->next;
		w->changed(w, view);
	}
}
