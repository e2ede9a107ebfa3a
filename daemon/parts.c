#include "daemon/parts.h"

#include "agent/jails.h"
#include "agent/network.h"
#include "agent/plugin.h"
#include "approvals/approvals.h"
#include "audit/redact.h"
#include "base/home.h"
#include "base/path.h"
#include "console/console.h"
#include "control/socket.h"
#include "daemon/archiver.h"
#include "daemon/control/ops.h"
#include "daemon/control/server.h"
#include "daemon/drift.h"
#include "daemon/lockdown.h"
#include "daemon/metrics.h"
#include "daemon/queue.h"
#include "daemon/upgrade.h"
#include "gateway/listener.h"
#include "gateway/relay.h"
#include "gateway/throttle.h"
#include "gateway/turns.h"
#include "gateway/upstream.h"
#include "notify/notify.h"
#include "notify/syslog.h"
#include "scopes/api_key.h"
#include "scopes/lockdown.h"

static void
raise_alert(void *ctx, const char *title, const char *text)
{
	const struct daemon *daemon = ctx;

	daemon_warn("%s", text);
	notify_send(daemon->notify, &(struct notice){ "alert", title, text, .urgent = true });
}

static void
on_commits(void *store)
{
	store_deliver(store);
}

static void
on_store_notice(void *daemon, const char *text)
{
	raise_alert(daemon, "The audit log", text);
}

static bool
open_log(struct daemon *daemon, struct error *err)
{
	const struct config *config = daemon->config;

	if ((daemon->store = store_open(config->home, err)) == NULL ||
	    (daemon->redactor = redactor_open(config->home, err)) == NULL)
		return false;
	redactor_keep_chat(daemon->redactor, daemon->policy->chat_bytes);
	store_on_notice(daemon->store, on_store_notice, daemon);
	daemon->commits =
	    watch_start(daemon->loop, store_fd(daemon->store), on_commits, daemon->store);
	daemon->archiver = archiver_open(daemon->store, config->archive_age,
	                                 (struct alerts){ raise_alert, daemon });
	if (config->syslog.url == NULL)
		return true;
	daemon->syslog =
	    syslog_open(daemon->loop, daemon->helpers, daemon->store, &config->syslog, err);
	return daemon->syslog != NULL;
}

static void
on_token_ended(void *ctx, const struct token *token)
{
	struct daemon *daemon = ctx;

	if (daemon->approvals && token->state == TOKEN_REVOKED)
		approvals_cancel_token(daemon->approvals, token->id);
	if (daemon->listener)
		relay_token_ended(listener_relay(daemon->listener), token);
}

static bool
open_judge(struct daemon *daemon, struct error *err)
{
	daemon->tokens =
	    tokens_open(daemon->config->home, daemon->store, on_token_ended, daemon, err);
	if (daemon->tokens == NULL)
		return false;
	api_keys_alert_with(daemon->tokens, (struct alerts){ raise_alert, daemon });
	daemon->throttle =
	    throttle_new(daemon->policy, daemon->store, (struct alerts){ raise_alert, daemon });
	daemon->upstream = upstream_open(&(struct upstream_env){ daemon->loop, daemon->config,
	                                                         daemon->store, daemon->redactor });
	upgrade_watch_open(daemon);
	daemon->turns = turns_new(daemon->redactor);
	daemon->plugin = plugin_open(&daemon->gate);
	daemon->judge = (struct judge){ daemon->loop, daemon->config, daemon->policy,
		                        daemon->tokens, daemon->upstream };
	return true;
}

/* Last, since `gateway run --wait` takes this socket as the sign that the others are there. */
static bool
open_gateway_socket(struct daemon *daemon, struct error *err)
{
	autofree char *path = path_join(daemon->config->sockets, GATEWAY_SOCKET);
	int fd = local_listen(daemon->config, path, err);

	if (fd >= 0)
		upstream_await_jail(daemon->upstream, fd, path);
	return fd >= 0;
}

static void
on_locked_down(UNUSED void *ctx, const struct error *unsaved)
{
	if (unsaved)
		daemon_warn("the lockdown is in force, but not yet stored: %s", unsaved->text);
}

static bool
lock_down(void *daemon, const char *user)
{
	return lockdown_begin(daemon, user, on_locked_down, NULL);
}

static bool
open_notify(struct daemon *daemon, struct error *err)
{
	const struct config *config = daemon->config;
	autofree char *console = console_origin(&config->console, config->console.endpoint.port);
	const struct notify_env env = {
		.loop = daemon->loop,
		.helpers = daemon->helpers,
		.config = config,
		.store = daemon->store,
		.redactor = daemon->redactor,
		.tokens = daemon->tokens,
		.approvals = daemon->approvals,
		.console_origin = console,
		.ctx = daemon,
		.lock_down = lock_down,
	};

	daemon->notify = notify_open(&env, err);
	return daemon->notify != NULL;
}

static bool
open_listener(struct daemon *daemon, struct error *err)
{
	daemon->gate = (struct gate){
		.loop = daemon->loop,
		.config = daemon->config,
		.policy = daemon->policy,
		.judge = &daemon->judge,
		.tokens = daemon->tokens,
		.throttle = daemon->throttle,
		.store = daemon->store,
		.redactor = daemon->redactor,
		.approvals = daemon->approvals,
		.upstream = daemon->upstream,
		.turns = daemon->turns,
		.history = daemon->history,
		.halt = daemon->halt,
	};
	daemon->listener = listener_open(&daemon->gate, daemon->helpers,
	                                 (struct alerts){ raise_alert, daemon }, err);
	return daemon->listener != NULL;
}

static bool
open_jails(struct daemon *daemon, struct error *err)
{
	const struct networks_env env = {
		.loop = daemon->loop,
		.helpers = daemon->helpers,
		.config = daemon->config,
		.policy = daemon->policy,
		.store = daemon->store,
		.redactor = daemon->redactor,
		.tokens = daemon->tokens,
		.throttle = daemon->throttle,
		.approvals = daemon->approvals,
		.listener_port = listener_port(daemon->listener),
		.stopping = &daemon->stopping,
	};

	if ((daemon->networks = networks_open(&env, err)) == NULL)
		return false;
	daemon->jails = jails_open(&(struct jails_env){
	    .config = daemon->config,
	    .redactor = daemon->redactor,
	    .tokens = daemon->tokens,
	    .throttle = daemon->throttle,
	    .turns = daemon->turns,
	    .networks = daemon->networks,
	    .stopping = &daemon->stopping,
	});
	return true;
}

static void
format_metrics(void *daemon, struct buf *out)
{
	metrics_format(daemon, out);
}

static bool
open_console(struct daemon *daemon, struct error *err)
{
	const struct console_env env = {
		.loop = daemon->loop,
		.helpers = daemon->helpers,
		.config = daemon->config,
		.store = daemon->store,
		.approvals = daemon->approvals,
		.gate = &daemon->gate,
		.dispatcher = &daemon->dispatcher,
		.ctx = daemon,
		.metrics = format_metrics,
	};

	daemon->console = console_open(&env, err);
	return daemon->console != NULL;
}

static bool
open_control(struct daemon *daemon, struct error *err)
{
	daemon->dispatcher = (struct dispatcher){
		daemon->loop,
		daemon->store,
		daemon->tokens,
		{
		    { plugin_ops, daemon->plugin },
		    { jails_ops, daemon->jails },
		    { networks_ops, daemon->networks },
		    { console_ops, daemon->console },
		    { approvals_ops, daemon },
		    { audit_ops, daemon },
		    { daemon_ops, daemon },
		    { history_ops, daemon },
		    { host_ops, daemon },
		    { lockdown_ops, daemon },
		    { policy_ops, daemon },
		    { token_ops, daemon },
		},
	};
	daemon->control = control_open(&daemon->dispatcher, daemon->config, err);
	return daemon->control != NULL;
}

/* Each may use those before it. Nothing comes in until the loop turns. */
bool
parts_open(struct daemon *daemon, struct error *err)
{
	return open_log(daemon, err) && open_judge(daemon, err) && queue_open(daemon, err) &&
	       open_notify(daemon, err) && lockdown_watch_open(daemon, err) &&
	       drift_open(daemon, err) && open_listener(daemon, err) && open_jails(daemon, err) &&
	       open_console(daemon, err) && open_control(daemon, err) &&
	       open_gateway_socket(daemon, err);
}

void
parts_tick(struct daemon *daemon)
{
	tokens_tick(daemon->tokens);
	approvals_tick(daemon->approvals);
	lockdown_watch_tick(daemon);
	drift_tick(daemon);
	listener_tick(daemon->listener);
	plugin_tick(daemon->plugin);
	networks_tick(daemon->networks);
	jails_answer_stops(daemon->jails);
	console_tick(daemon->console);
	archiver_tick(daemon->archiver);
}

void
parts_stop(struct daemon *daemon)
{
	if (daemon->listener)
		listener_stop(daemon->listener);
	archiver_close(daemon->archiver);
	control_close(TAKE(daemon->control));
	if (daemon->console)
		console_stop(daemon->console);
	drift_stop(daemon);
	if (daemon->networks)
		networks_stop(daemon->networks);
	if (daemon->plugin)
		plugin_stop(daemon->plugin);
	if (daemon->upstream)
		upstream_stop(daemon->upstream);
	/* An answer may start a commit, and a commit a call. */
	while (daemon->store) {
		store_settle(daemon->store);
		if (!upstream_busy(daemon->upstream))
			break;
		loop_turn(daemon->loop);
	}
}

void
parts_close(struct daemon *daemon)
{
	if (daemon->console)
		console_close(TAKE(daemon->console));
	if (daemon->listener)
		listener_close(TAKE(daemon->listener));
	jails_close(daemon->jails);
	if (daemon->networks)
		networks_close(daemon->networks);
	drift_close(daemon);
	if (daemon->halt)
		lockdown_watch_close(daemon);
	notify_close(TAKE(daemon->notify));
	if (daemon->approvals)
		approvals_close(TAKE(daemon->approvals));
	plugin_close(daemon->plugin);
	turns_free(daemon->turns);
	upgrade_watch_close(daemon);
	if (daemon->upstream)
		upstream_close(daemon->upstream);
	free(daemon->throttle);
	if (daemon->tokens)
		tokens_close(daemon->tokens);
	syslog_close(daemon->syslog);
	watch_stop(daemon->commits);
	store_close(daemon->store);
	redactor_close(daemon->redactor);
}
