#include "daemon/drift.h"

#include "agent/plugin.h"
#include "base/alloc.h"
#include "config/config.h"
#include "config/openclaw.h"
#include "gateway/halt.h"
#include "gateway/throttle.h"
#include "gateway/upstream.h"
#include "gateway/upstream/rotate.h"
#include "history/history.h"
#include "notify/notify.h"

struct drift_watch {
	struct daemon *daemon;
	struct upstream_watcher watcher;
};

static void
on_event(struct upstream_watcher *watcher, struct slice name, struct slice payload)
{
	history_event(CONTAINER(watcher, struct drift_watch, watcher)->daemon->history, name,
	              payload);
}

static void
on_drift(void *ctx, const json_t *all)
{
	struct daemon *daemon = ctx;
	const json_t *first = json_array_get(all, 0);
	const char *resource = json_get_str(first, "resource");
	autofree char *title =
	    json_array_size(all) == 1
	        ? xasprintf("%s was %s without approval", resource, json_get_str(first, "change"))
	        : xasprintf("%s and %zu more changed without approval", resource,
	                    json_array_size(all) - 1);
	json_auto_t *details = json_pack("{ss}", "resource", resource);

	daemon_warn("drift: %s; see `gatelatch drift`", title);
	notify_send(daemon->notify,
	            &(struct notice){
	                .event = "drift",
	                .title = title,
	                .text = "See it with `gatelatch drift`, then accept or restore it.",
	                .page = "history",
	                .urgent = true,
	                .details = details,
	            });
}

static void
on_blinded(void *ctx, const char *why)
{
	struct daemon *daemon = ctx;

	daemon_warn("drift cannot be checked in full: %s", why);
	notify_send(daemon->notify,
	            &(struct notice){
	                .event = "drift",
	                .title = "Part of the agent can no longer be checked for drift",
	                .text = "`gatelatch drift` says which, and why.",
	                .page = "history",
	            });
}

static bool
is_paused(void *daemon, const char *job, int64_t since)
{
	return halt_paused(((const struct daemon *)daemon)->halt, job, since);
}

static bool
is_jailed(void *daemon)
{
	return upstream_is_jailed(((const struct daemon *)daemon)->upstream);
}

static bool
has_rotated(void *daemon)
{
	return upstream_take_rotation(((struct daemon *)daemon)->upstream);
}

static json_t *
read_config(void *daemon)
{
	const struct secret_source *source =
	    &((const struct daemon *)daemon)->config->upstream.secret;
	struct error ignored;
	CLEANUP(openclaw_cleanup)
	struct openclaw *oc =
	    source->origin == SECRET_OPENCLAW ? openclaw_load(source->where, &ignored) : NULL;

	return oc ? json_incref(oc->config) : NULL;
}

static void
on_noted(void *daemon, const char *agent, size_t bytes)
{
	autofree char *subject = xasprintf("agent:%s", agent);

	throttle_logged(((const struct daemon *)daemon)->throttle, subject, bytes);
}

bool
drift_open(struct daemon *daemon, struct error *err)
{
	const struct history_env env = {
		.home = daemon->config->home,
		.store = daemon->store,
		.redactor = daemon->redactor,
		.approvals = daemon->approvals,
		.gateway = upstream_caller(daemon->upstream),
		.plugin = plugin_caller(daemon->plugin),
		.interval = daemon->config->history_interval,
		.ctx = daemon,
		.drifted = on_drift,
		.blinded = on_blinded,
		.paused = is_paused,
		.jailed = is_jailed,
		.has_plugin = daemon_has_plugin,
		.rotated = has_rotated,
		.read_config = read_config,
		.noted = on_noted,
	};

	if (env.interval == 0)
		return true;
	daemon->history = history_open(&env, err);
	if (!daemon->history)
		return false;
	daemon->drift_watch = NEW(struct drift_watch);
	*daemon->drift_watch = (struct drift_watch){ daemon, { .event = on_event } };
	upstream_watch(daemon->upstream, &daemon->drift_watch->watcher);
	return true;
}

void
drift_tick(struct daemon *daemon)
{
	if (daemon->history && upstream_ready(daemon->upstream, NULL))
		history_tick(daemon->history);
}

void
drift_stop(struct daemon *daemon)
{
	if (!daemon->history)
		return;
	upstream_unwatch(&daemon->drift_watch->watcher);
	history_stop(daemon->history);
}

void
drift_close(struct daemon *daemon)
{
	history_close(TAKE(daemon->history));
	free(TAKE(daemon->drift_watch));
}
