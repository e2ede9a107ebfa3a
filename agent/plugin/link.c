/* The plugin's presence, and calls to it. They travel as items of its open agent.attach. */
#include "agent/plugin/state.h"

#include "agent/untrusted.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "control/dispatch.h"
#include "gateway/upstream.h"

#define CALL_TIMEOUT_MS (30 * SECOND_MS)

struct plugin_call {
	int64_t id;
	const char *unsent; /* why it was not sent, or NULL */
	struct underway underway;
	answer_fn *done;
	void *ctx;
	struct timer timer;
	LIST_ENTRY(plugin_call) entry;
};

struct plugin *
plugin_open(struct gate *gate)
{
	struct plugin *plugin = NEW(struct plugin);

	plugin->gate = gate;
	plugin->rates = json_object();
	return plugin;
}

static void
finish(struct plugin_call *call, const struct answer *answer)
{
	LIST_REMOVE(call, entry);
	timer_stop(&call->timer);
	underway_end(&call->underway);
	call->done(call->ctx, answer);
	free(call);
}

static void
give_up(void *ctx)
{
	struct plugin_call *call = ctx;
	struct answer lost = { ANSWER_LOST, SLICE("the plugin did not answer") };
	struct answer unsent = { ANSWER_NOT_SENT, slice_of(call->unsent) };

	finish(call, call->unsent ? &unsent : &lost);
}

static void
call_plugin(void *self, const struct outcall *asked, obstacle_fn *obstacle)
{
	struct plugin *plugin = self;
	struct plugin_call *call = NEW(struct plugin_call);
	autobuf struct buf item = { 0 };

	call->id = ++plugin->last_call;
	call->unsent = plugin->link ? obstacle(asked->ctx) : "the plugin is not active";
	call->done = asked->done;
	call->ctx = asked->ctx;
	LIST_INSERT_HEAD(&plugin->calls, call, entry);
	timer_start(&call->timer, plugin->gate->loop, call->unsent ? 0 : CALL_TIMEOUT_MS, give_up,
	            call);
	if (call->unsent)
		return;

	call->underway = underway_of(asked);
	underway_begin(&call->underway, upstream_underway(plugin->gate->upstream));
	buf_putc(&item, '{');
	emit_int(&item, "id", call->id);
	emit_str(&item, "method", asked->method);
	emit_raw(&item, "params", asked->params);
	buf_putc(&item, '}');
	op_item(plugin->link, buf_slice(&item));
}

struct caller
plugin_caller(struct plugin *plugin)
{
	return (struct caller){ call_plugin, plugin };
}

bool
plugin_answer(struct plugin *plugin, int64_t id, const struct answer *answer)
{
	struct plugin_call *call;

	LIST_FOREACH (call, &plugin->calls, entry) {
		if (call->id == id && !call->unsent) {
			finish(call, answer);
			return true;
		}
	}
	return false;
}

static void
record_presence(const struct op *link, const char *event)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "user", link->user);
	emit_int(&members, "pid", link->peer.pid);
	store_append(link->dispatcher->store, "daemon", buf_slice(&members));
}

static void
detach(struct op *link)
{
	struct plugin *plugin = link->data;
	struct plugin_call *call;

	plugin->link = NULL;
	plugin->gate->judge->plugin_active = false;
	record_presence(link, "plugin_inactive");
	LIST_FOREACH (call, &plugin->calls, entry)
		timer_start(&call->timer, plugin->gate->loop, 0, give_up, call);
	op_done(link, NULL);
}

void
plugin_attach(struct plugin *plugin, struct op *op)
{
	struct error err;

	/* A reloaded plugin may arrive before the earlier one has left; another gateway may not. */
	if (plugin->stopped || (plugin->link && plugin->link->peer.pid != op->peer.pid)) {
		error_fill(
		    &err, "busy", 0, "%s",
		    plugin->stopped
		        ? "gatelatch is stopping"
		        : "another gateway's plugin is attached; run one gatelatch for each");
		op_fail(op, &err);
		return;
	}
	if (plugin->link)
		detach(plugin->link);
	plugin->link = op;
	plugin->gate->judge->plugin_active = true;
	op->data = plugin;
	op_on_gone(op, detach);
	record_presence(op, "plugin_active");
	op_item(op, SLICE("{\"attached\":true}"));
}

void
plugin_tick(struct plugin *plugin)
{
	if (clock_steady() < plugin->prune_at)
		return;
	plugin->prune_at = clock_steady() + DAY_MS;
	untrusted_prune(plugin->gate->store, clock_now());
}

void
plugin_stop(struct plugin *plugin)
{
	plugin->stopped = true;
	if (plugin->link)
		detach(plugin->link);
	while (!LIST_EMPTY(&plugin->calls))
		give_up(LIST_FIRST(&plugin->calls)); /* NOLINT(clang-analyzer-unix.Malloc) */
}

void
plugin_close(struct plugin *plugin)
{
	if (!plugin)
		return;
	plugin_stop(plugin);
	json_decref(plugin->rates);
	free(plugin);
}
