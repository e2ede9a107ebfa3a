/* The daemon's own connection, which tells whether the gateway is there, and hears its events. */
#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/scan.h"
#include "config/release.h"
#include "gateway/upstream/inner.h"
#include "gateway/upstream/link.h"

#define RETRY_MS 250
/* A gateway that is there locks out an address whose token is wrong too often. */
#define REFUSED_RETRY_MS (10 * SECOND_MS)
#define DEFAULT_TICK_MS (30 * SECOND_MS)

static void connect_now(void *ctx);
static void on_silence(void *ctx);

static void
record(struct upstream *upstream, const char *event, const char *why)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "upstream", upstream->env.config->upstream.url);
	emit_str(&members, "message", why);
	store_append(upstream->env.store, "daemon", buf_slice(&members));
}

/* A watcher may remove itself. */
static void
tell(struct upstream *upstream, struct slice name, struct slice payload)
{
	struct upstream_watcher *next = LIST_FIRST(&upstream->watchers);

	for (struct upstream_watcher *watcher; (watcher = next);) {
		next = LIST_NEXT(watcher, link);
		watcher->event(watcher, name, payload);
	}
}

/* As stock clients do, give up on a gateway that misses two ticks. */
static void
expect_tick(struct upstream *upstream)
{
	timer_start(&upstream->timer, upstream->env.loop, 3 * upstream->tick_ms, on_silence,
	            upstream);
}

static void
on_ready(void *ctx, struct slice hello)
{
	struct upstream *upstream = ctx;

	buf_add(&upstream->hello, hello);
	upstream->release = release_find(release_in_hello(hello));
	default_agent_connected(upstream, hello);
	if (!scan_int(scan_get(scan_get(hello, "policy"), "tickIntervalMs"), &upstream->tick_ms) ||
	    upstream->tick_ms < DEFAULT_TICK_MS || upstream->tick_ms > HOUR_MS)
		upstream->tick_ms = DEFAULT_TICK_MS;
	expect_tick(upstream);
	upstream->down.text[0] = '\0';
	daemon_say("connected to the gateway at %s", upstream->env.config->upstream.url);
	record(upstream, "upstream_connected", NULL);
	rotation_connected(upstream);
	tell(upstream, SLICE("connect"), hello);
}

static void
on_message(void *ctx, const struct envelope *envelope)
{
	struct upstream *upstream = ctx;

	expect_tick(upstream);
	default_agent_track(upstream, envelope);
	if (envelope->event.ptr && !LIST_EMPTY(&upstream->watchers))
		tell(upstream, envelope->event, scan_get(envelope->frame, "payload"));
}

static void
on_ended(void *ctx, int code, const char *why)
{
	struct upstream *upstream = ctx;
	bool refused = code == LINK_UNAUTHORIZED && !rotation_refused(upstream);

	upstream->link = NULL;
	buf_free(&upstream->hello);
	if (upstream->down.text[0] == '\0')
		record(upstream, "upstream_lost", why);
	if (strcmp(upstream->down.text, why) != 0)
		daemon_warn("%s; retrying", why);
	error_set(&upstream->down, "%s", why);
	upstream->shunned_until = refused ? clock_steady() + REFUSED_RETRY_MS : 0;
	timer_start(&upstream->timer, upstream->env.loop, RETRY_MS, connect_now, upstream);
}

static void
on_silence(void *ctx)
{
	struct upstream *upstream = ctx;

	link_close(upstream->link);
	on_ended(upstream, 0, "the gateway has gone silent");
}

static void
connect_now(void *ctx)
{
	static const struct link_handler handler = { on_ready, on_message, NULL, on_ended };
	struct upstream *upstream = ctx;

	secret_refresh(upstream);
	if (upstream_shunned(upstream))
		timer_start(&upstream->timer, upstream->env.loop, RETRY_MS, connect_now, upstream);
	else
		upstream->link = link_open(upstream, NATIVE_READ, NO_SLICE, &handler, upstream);
}

bool
upstream_shunned(const struct upstream *upstream)
{
	return upstream->shunned_until > clock_steady();
}

struct upstream *
upstream_open(const struct upstream_env *env)
{
	struct upstream *upstream = NEW(struct upstream);

	upstream->env = *env;
	TAILQ_INIT(&upstream->queued_own);
	TAILQ_INIT(&upstream->queued_clients);
	secret_open(upstream);
	connect_now(upstream);
	return upstream;
}

void
upstream_reload(struct upstream *upstream)
{
	secret_refresh(upstream);
	upstream->jail.knows_secret = true;
}

void
upstream_stop(struct upstream *upstream)
{
	upstream->stopping = true;
	timer_stop(&upstream->timer);
	link_close(TAKE(upstream->link));
	buf_free(&upstream->hello);
	rotation_stop(upstream);
	jailed_stop(upstream);
	oneshot_calls_hurry(upstream);
}

void
upstream_close(struct upstream *upstream)
{
	secret_close(upstream);
	free(upstream);
}

bool
upstream_ready(const struct upstream *upstream, struct error *err)
{
	return (upstream->hello.len > 0 && upstream->default_agent.settled) ||
	       error_as(err, REASON_NO_UPSTREAM, "%s",
	                upstream->down.text[0] ? upstream->down.text
	                                       : "the gateway has not answered yet");
}

struct slice
upstream_hello(const struct upstream *upstream)
{
	return slice_at(upstream->hello.data, upstream->hello.len);
}

const json_t *
upstream_release(const struct upstream *upstream)
{
	return upstream->release;
}

void
upstream_watch(struct upstream *upstream, struct upstream_watcher *watcher)
{
	LIST_INSERT_HEAD(&upstream->watchers, watcher, link);
}

void
upstream_unwatch(struct upstream_watcher *watcher)
{
	LIST_REMOVE(watcher, link);
}
