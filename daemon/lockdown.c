#include "daemon/lockdown.h"

#include "approvals/approvals.h"
#include "base/alloc.h"
#include "config/config.h"
#include "gateway/halt.h"
#include "gateway/upstream.h"
#include "notify/notify.h"
#include "policies/stops.h"

struct lockdown_watch {
	struct daemon *daemon;
	struct approvals_watcher watcher;
	bool taking_order;
};

bool
lockdown_begin(struct daemon *daemon, const char *user, tokens_done_fn *done, void *ctx)
{
	bool is_new = !tokens_locked_down(daemon->tokens);
	autofree char *text = xasprintf(
	    "%s started a lockdown: turns end, jobs pause, and changes are refused.", user);

	if (is_new) {
		daemon_warn("%s", text);
		notify_send(daemon->notify,
		            &(struct notice){ "alert", "Lockdown", text, .urgent = true });
	}
	lockdown_start(daemon->tokens, user, done, ctx);
	return is_new;
}

void
lockdown_end(struct daemon *daemon, const char *user, tokens_done_fn *done, void *ctx)
{
	autofree char *text = xasprintf("%s is lifting the lockdown.", user);

	if (tokens_locked_down(daemon->tokens))
		notify_send(daemon->notify, &(struct notice){ "alert", "Lockdown", text });
	lockdown_lift(daemon->tokens, user, done, ctx);
}

/* An order that cannot be removed is not taken again until the next start. */
static void
on_order_stored(void *ctx, const struct error *unsaved)
{
	struct lockdown_watch *watch = ctx;
	struct error err;

	if (!unsaved && !lockdown_order_remove(watch->daemon->config->home, &err))
		daemon_warn("%s", err.text);
	else
		watch->taking_order = false;
}

/* On each tick too, since an order may be written while the daemon is starting. */
static void
take_order(struct daemon *daemon)
{
	struct lockdown_watch *watch = daemon->lockdown_watch;

	if (watch->taking_order)
		return;

	autofree char *user = lockdown_order_read(daemon->config->home);

	if (!user || (tokens_locked_down(daemon->tokens) && !store_writable(daemon->store, NULL)))
		return;
	watch->taking_order = true;
	lockdown_begin(daemon, user, on_order_stored, watch);
}

static void
on_approval(struct approvals_watcher *watcher, const json_t *approval)
{
	const struct daemon *daemon = CONTAINER(watcher, struct lockdown_watch, watcher)->daemon;
	struct slice method = json_slice(json_object_get(approval, "method"));
	autobuf struct buf params = { 0 };

	if (!json_member_is(approval, "state", "sending"))
		return;
	json_append(&params, json_object_get(approval, "params"));
	if (policy_only_stops(daemon->policy, method, buf_slice(&params)))
		halt_note_stop(daemon->halt, method, buf_slice(&params));
}

static bool
locked_down(void *daemon)
{
	return tokens_locked_down(((const struct daemon *)daemon)->tokens);
}

static void
on_failed(void *ctx, const char *why)
{
	struct daemon *daemon = ctx;

	daemon_warn("lockdown: %s", why);
	notify_send(daemon->notify,
	            &(struct notice){ "alert", "Lockdown",
	                              "Something could not be stopped or restored; see "
	                              "`gatelatch lockdown --status`.",
	                              .urgent = true });
}

bool
lockdown_watch_open(struct daemon *daemon, struct error *err)
{
	const struct halt_env env = {
		.store = daemon->store,
		.redactor = daemon->redactor,
		.gateway = upstream_caller(daemon->upstream),
		.ctx = daemon,
		.lockdown = locked_down,
		.has_plugin = daemon_has_plugin,
		.failed = on_failed,
	};

	if ((daemon->halt = halt_open(&env, err)) == NULL)
		return false;
	daemon->lockdown_watch = NEW(struct lockdown_watch);
	*daemon->lockdown_watch = (struct lockdown_watch){ daemon, { .changed = on_approval } };
	approvals_watch(daemon->approvals, &daemon->lockdown_watch->watcher);
	take_order(daemon);
	return true;
}

void
lockdown_watch_tick(struct daemon *daemon)
{
	take_order(daemon);
	if (upstream_ready(daemon->upstream, NULL))
		halt_tick(daemon->halt);
}

void
lockdown_watch_close(struct daemon *daemon)
{
	approvals_unwatch(daemon->approvals, &daemon->lockdown_watch->watcher);
	free(TAKE(daemon->lockdown_watch));
	halt_close(TAKE(daemon->halt));
}
