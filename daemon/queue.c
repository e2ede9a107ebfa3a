#include "daemon/queue.h"

#include "agent/plugin.h"
#include "approvals/approvals.h"
#include "base/alloc.h"
#include "daemon/restore.h"
#include "gateway/halt.h"
#include "gateway/upstream.h"
#include "history/history.h"
#include "scopes/lockdown.h"

static const struct policy *
current_policy(void *ctx)
{
	return ((const struct daemon *)ctx)->policy;
}

static void
judge_again(void *daemon, const struct request *request, judged_fn *done, void *ctx)
{
	restore_judge(daemon, request, done, ctx);
}

/* Without a history, no such request gets past the judge. */
static void
call_history(void *daemon, const struct outcall *call, obstacle_fn *obstacle)
{
	history_serve(((const struct daemon *)daemon)->history, call, obstacle);
}

static bool
locked_down(void *ctx, bool stops)
{
	const struct daemon *daemon = ctx;

	/*
	 * A call that is sent while stopping would only end as `unknown`. One about a job that is
	 * still paused would end as `stale`.
	 */
	return daemon->stopping || !daemon->halt ||
	       (!stops && (tokens_locked_down(daemon->tokens) || halt_restoring(daemon->halt)));
}

static bool
is_reachable(void *ctx)
{
	return upstream_ready(((const struct daemon *)ctx)->upstream, NULL);
}

static bool
is_revoked(void *ctx, const char *id)
{
	const struct token *token = tokens_find(((const struct daemon *)ctx)->tokens, slice_of(id));

	return token && token->state == TOKEN_REVOKED;
}

bool
queue_open(struct daemon *daemon, struct error *err)
{
	autofree char *keys = xasprintf("%s/keys", daemon->config->home);
	const struct approvals_env env = {
		.store = daemon->store,
		.redactor = daemon->redactor,
		.keys = keys,
		.gateway = upstream_caller(daemon->upstream),
		.plugin = plugin_caller(daemon->plugin),
		.history = { call_history, daemon },
		.ctx = daemon,
		.policy = current_policy,
		.judge = judge_again,
		.lockdown = locked_down,
		.reachable = is_reachable,
		.revoked = is_revoked,
	};

	if ((daemon->approvals = approvals_open(&env, err)) == NULL)
		return false;
	tokens_keep_while(daemon->tokens, approvals_need_token, daemon->approvals);
	/* Both the tokens and the queue have cancelled what a backup holds as live. */
	if (store_is_backup(daemon->store))
		store_adopt_backup(daemon->store);
	return true;
}
