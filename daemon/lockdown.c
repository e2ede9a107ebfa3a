#include "daemon/lockdown.h"

#include "approvals/approvals.h"
#include "base/alloc.h"
#include "config/config.h"
#include "gateway/halt/halt.h"
#include "agent/plugin.h"
#include "notify/notify.h"
#include "gateway/upstream/upstream.h"
#include "notify/notify.h"
#include "policies/decide.h"
#include "scopes/lockdown.h"

struct halt_wiring {
	struct daemon *daemon;
	struct approvals_watcher watcher;
	bool taking_order;
};

void
halt_announce(struct daemon *daemon, const char *user)
{
	autofree char *text = xasprintf(
	    "%s started a lockdown: turns end, jobs pause, and changes are refused.", user);

	daemon_warn("%s", text);
	notify_send(daemon, &(struct notice){ "alert", "Lockdown", text, .urgent = true });
}

/* An order that cannot be removed is not taken again until the next start. */
static void
on_order_stored(void *ctx, const struct error *unsaved)
{
	struct halt_wiring *wiring = ctx;
	struct error err;

	if (!unsaved && !lockdown_order_remove(wiring->daemon->config->home, &err))
		daemon_warn("%s", err.text);
	else
		wiring->taking_order = false;
}

/* On each tick too, since an order may be written while the daemon is starting. */
static void
take_order(struct daemon *daemon)
{
	struct halt_wiring *wiring = daemon->halt_wiring;

	if (wiring->taking_order)
		return;

	autofree char *user = lockdown_order_read(daemon->config->home);
	bool locked = tokens_locked_down(daemon->tokens);

	if (!user || (locked && !store_writable(daemon->store, NULL)))
		return;
	if (!locked)
		halt_announce(daemon, user);
	wiring->taking_order = true;
	lockdown_start(daemon->tokens, user, on_order_stored, wiring);
}

static void
on_approval(struct approvals_watcher *watcher, const json_t *approval)
{
	const struct daemon *daemon = CONTAINER(watcher, struct halt_wiring, watcher)->daemon;
	struct slice method = json_slice(json_object_get(approval, "method"));
	autobuf struct buf params = { 0 };

	if (!slice_is(json_slice(json_object_get(approval, "state")), "sending"))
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

static bool
has_plugin(void *daemon)
{
	return plugin_active(((const struct daemon *)daemon)->plugin);
}

static void
on_failed(void *daemon, const char *why)
{
	daemon_warn("lockdown: %s", why);
	notify_send(daemon, &(struct notice){ "alert", "Lockdown",
	                                      "Something could not be stopped or restored; see "
	                                      "`gatelatch lockdown --status`.",
	                                      .urgent = true });
}

static bool
open_halt(struct daemon *daemon, struct error *err)
{
	const struct halt_env env = {
		.store = daemon->store,
		.redactor = daemon->redactor,
		.gateway = daemon->gateway,
		.ctx = daemon,
		.lockdown = locked_down,
		.plugin_active = has_plugin,
		.failed = on_failed,
	};

	if ((daemon->halt = halt_open(&env, err)) == NULL)
		return false;
	daemon->halt_wiring = NEW(struct halt_wiring);
	*daemon->halt_wiring = (struct halt_wiring){ daemon, { .changed = on_approval } };
	approvals_watch(daemon->approvals, &daemon->halt_wiring->watcher);
	take_order(daemon);
	return true;
}

static void
tick_halt(struct daemon *daemon)
{
	take_order(daemon);
	if (upstream_ready(daemon->upstream, NULL))
		halt_tick(daemon->halt);
}

static void
close_halt(struct daemon *daemon)
{
	approvals_unwatch(daemon->approvals, &daemon->halt_wiring->watcher);
	free(TAKE(daemon->halt_wiring));
	halt_close(TAKE(daemon->halt));
}

const struct service halt_service = { .open = open_halt, .tick = tick_halt, .close = close_halt };
