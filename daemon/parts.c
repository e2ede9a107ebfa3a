#include "daemon/parts.h"

#include "agent/plugin.h"
#include "approvals/approvals.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/net/loop.h"
#include "config/config.h"
#include "gateway/halt/halt.h"
#include "gateway/judge.h"
#include "gateway/relay/relay.h"
#include "gateway/upstream/upstream.h"
#include "notify/notify.h"
#include "scopes/tokens.h"

static void
on_commits(void *store)
{
	store_deliver(store);
}

static void
on_notice(void *daemon, const char *text)
{
	daemon_warn("%s", text);
	notify_send(daemon, &(struct notice){ "alert", "The audit log", text, .urgent = true });
}

static void
limit_chat(struct daemon *daemon)
{
	redactor_keep_chat(daemon->redactor, daemon->policy->chat_bytes);
}

static bool
open_log(struct daemon *daemon, struct error *err)
{
	if ((daemon->store = store_open(daemon->config->home, err)) == NULL)
		return false;
	if ((daemon->redactor = redactor_open(daemon->config->home, err)) == NULL) {
		store_close(TAKE(daemon->store));
		return false;
	}
	limit_chat(daemon);
	store_on_notice(daemon->store, on_notice, daemon);
	daemon->commits =
	    watch_start(daemon->loop, store_fd(daemon->store), on_commits, daemon->store);
	return true;
}

static void
close_log(struct daemon *daemon)
{
	watch_stop(daemon->commits);
	store_close(daemon->store);
	redactor_close(daemon->redactor);
}

const struct service log_service = { .open = open_log, .reloaded = limit_chat, .close = close_log };

static void
on_token_ended(void *ctx, const struct token *token)
{
	struct daemon *daemon = ctx;

	if (daemon->approvals && token->state == TOKEN_REVOKED)
		approvals_cancel_token(daemon->approvals, token->id);
	if (daemon->relay)
		relay_token_ended(daemon->relay, token);
}

static bool
open_tokens(struct daemon *daemon, struct error *err)
{
	daemon->tokens =
	    tokens_open(daemon->config->home, daemon->store, on_token_ended, daemon, err);
	return daemon->tokens != NULL;
}

static void
tick_tokens(struct daemon *daemon)
{
	tokens_tick(daemon->tokens);
}

static void
close_tokens(struct daemon *daemon)
{
	tokens_close(daemon->tokens);
}

const struct service tokens_service = {
	.open = open_tokens,
	.tick = tick_tokens,
	.close = close_tokens,
};

static bool
open_plugin(struct daemon *daemon, UNUSED struct error *err)
{
	daemon->plugin = plugin_open(daemon, daemon->config->home);
	return true;
}

static void
stop_plugin(struct daemon *daemon)
{
	plugin_stop(daemon->plugin);
}

static void
close_plugin(struct daemon *daemon)
{
	plugin_close(daemon->plugin);
}

const struct service plugin_service = {
	.open = open_plugin,
	.stop = stop_plugin,
	.close = close_plugin,
};

static const struct policy *
current_policy(void *ctx)
{
	return ((const struct daemon *)ctx)->policy;
}

static void
judge_again(void *daemon, const struct request *request, judged_fn *done, void *ctx)
{
	judge_request(daemon, request, done, ctx);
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

static bool
open_queue(struct daemon *daemon, struct error *err)
{
	autofree char *keys = xasprintf("%s/keys", daemon->config->home);
	const struct approvals_env env = {
		.store = daemon->store,
		.redactor = daemon->redactor,
		.keys = keys,
		.gateway = daemon->gateway,
		.plugin = plugin_caller(daemon->plugin),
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

static void
tick_queue(struct daemon *daemon)
{
	approvals_tick(daemon->approvals);
}

static void
close_queue(struct daemon *daemon)
{
	approvals_close(TAKE(daemon->approvals));
}

const struct service queue_service = { .open = open_queue,
	                               .tick = tick_queue,
	                               .close = close_queue };
