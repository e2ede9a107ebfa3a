#include "notify/outbox.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "base/env.h"
#include "base/say.h"

#define TABLE "notices"
#define MAX_QUEUED 256
#define FIRST_PAUSE_MS 500
#define MAX_PAUSE_MS MINUTE_MS
#define GIVE_UP_MS HOUR_MS

static void
record_undelivered(const struct outbox *outbox, const json_t *item, const char *why)
{
	const char *event = json_get_str(item, "event");
	autobuf struct buf members = { 0 };

	if (!event)
		return;
	emit_str(&members, "event", "undelivered");
	emit_str(&members, "notice", event);
	emit_str(&members, "host", outbox->host);
	emit_str(&members, "reason", why);
	store_append(outbox->store, "notification", buf_slice(&members));
	daemon_warn("%s did not get a notice of %s: %s", outbox->host, event, why);
}

/* Nothing waits for the commit, so that an alert about a failing disk still goes out. */
static void
keep(const struct outbox *outbox, json_t *item)
{
	static unsigned serial;
	json_t *key =
	    json_sprintf("%s%015lld %010u", outbox->prefix, (long long)clock_now(), serial++);
	autobuf struct buf text = { 0 };
	struct change change = { 0 };

	json_object_set_new(item, "v", json_integer(1));
	json_append(&text, item);
	change_put(&change, TABLE, json_slice(key), buf_slice(&text));
	store_commit(outbox->store, &change, NULL, NULL);
	json_object_set_new(item, "key", key);
}

static void
drop_first(struct outbox *outbox)
{
	const json_t *key = json_object_get(json_array_get(outbox->items, 0), "key");
	struct change change = { .persist = true };

	if (key) {
		change_delete(&change, TABLE, json_slice(key));
		store_commit(outbox->store, &change, NULL, NULL);
	}
	json_array_remove(outbox->items, 0);
}

static void
send_first(void *ctx)
{
	struct outbox *outbox = ctx;

	while (json_array_size(outbox->items) > 0 && !outbox->sending && !outbox->retry.running) {
		CLEANUP(buf_wipe) struct buf payload = { 0 };
		json_auto_t *fields = json_object();

		/* Already now, since prepare may add items. */
		outbox->sending = true;
		if (outbox->handler->prepare(outbox->ctx, json_array_get(outbox->items, 0), fields,
		                             &payload)) {
			helper_send(outbox->sender, (struct message){ MSG_POST, TAKE(fields),
			                                              buf_slice(&payload) });
			return;
		}
		drop_first(outbox);
		outbox->sending = false;
	}
}

static bool
worth_retrying(const struct outbox *outbox, const json_t *item, int64_t status)
{
	if (outbox->handler->heard)
		return status / 100 != 2;
	return (status == 0 || status == 408 || status == 429 || status >= 500) &&
	       clock_steady() - json_get_int(item, "since", 0) < GIVE_UP_MS;
}

/* answer is NULL if none came. */
static void
end_attempt(struct outbox *outbox, const json_t *answer, const char *problem)
{
	json_t *item = json_array_get(outbox->items, 0);
	int64_t status = json_get_int(answer, "status", 0);
	int64_t asked_ms = MIN(json_get_int(answer, "pause", 0), GIVE_UP_MS);

	if (worth_retrying(outbox, item, status)) {
		if (outbox->pause_ms == 0)
			daemon_warn("%s failed, and will be tried again: %s", outbox->host,
			            problem);
		outbox->pause_ms = MIN(MAX(2 * outbox->pause_ms, FIRST_PAUSE_MS), MAX_PAUSE_MS);
		timer_start(&outbox->retry, outbox->loop, MAX(outbox->pause_ms, asked_ms),
		            send_first, outbox);
	} else {
		outbox->pause_ms = 0;
		if (status / 100 != 2)
			record_undelivered(outbox, item, problem);
		if (!outbox->handler->ended ||
		    !outbox->handler->ended(outbox->ctx, item, status / 100 == 2 ? answer : NULL))
			drop_first(outbox);
	}
	outbox->sending = false;
	/* Not at once: a sender that is lost has yet to be replaced. */
	if (!outbox->retry.running)
		timer_start(&outbox->retry, outbox->loop, 0, send_first, outbox);
}

static bool
on_message(void *ctx, struct message *message)
{
	struct outbox *outbox = ctx;
	autofree char *answered = xasprintf("it answered with HTTP %lld",
	                                    (long long)json_get_int(message->fields, "status", 0));

	if (!outbox->sending || (message->type == MSG_HEARD && !outbox->handler->heard))
		return false;
	if (message->type == MSG_HEARD)
		outbox->handler->heard(outbox->ctx, message->fields);
	else
		end_attempt(outbox, message->fields,
		            json_get_str(message->fields, "problem") ?: answered);
	return true;
}

static void
on_sender_lost(void *ctx)
{
	struct outbox *outbox = ctx;

	if (outbox->sending)
		end_attempt(outbox, NULL, "its sender process ended");
}

static void
on_sender_started(void *ctx, struct helper *sender)
{
	static const char *const proxy_variables[] = {
		"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
		"ALL_PROXY",  "no_proxy",    "NO_PROXY",
	};
	const struct outbox *outbox = ctx;
	json_t *setup = outbox->handler->setup(outbox->ctx);
	json_t *environment = json_object();

	for (size_t i = 0; i < COUNT(proxy_variables); i++)
		json_object_set_new(environment, proxy_variables[i],
		                    json_string(env_value(proxy_variables[i])));
	json_object_set_new(setup, "environment", environment);
	helper_send(sender, (struct message){ MSG_SETUP, setup });
}

static void
insert(struct outbox *outbox, size_t at, json_t *item)
{
	json_object_set_new(item, "since", json_integer(clock_steady()));
	json_array_insert_new(outbox->items, MIN(at, json_array_size(outbox->items)), item);
}

/* How many wait with that topic, or with none. The first may be on its way already. */
static size_t
count_waiting(const struct outbox *outbox, const json_t *topic)
{
	size_t count = 0;

	for (size_t i = 1; i < json_array_size(outbox->items); i++) {
		const json_t *other = json_object_get(json_array_get(outbox->items, i), "topic");

		count += other == topic || json_equal(other, topic);
	}
	return count;
}

void
outbox_add(struct outbox *outbox, json_t *item)
{
	const json_t *topic = json_object_get(item, "topic");

	if (count_waiting(outbox, topic) >= (topic ? 1 : MAX_QUEUED)) {
		if (!topic)
			record_undelivered(outbox, item, "too many are waiting for it already");
		json_decref(item);
		return;
	}
	if (json_object_get(item, "event") && !topic)
		keep(outbox, item);
	insert(outbox, SIZE_MAX, item);
	send_first(outbox);
}

void
outbox_add_next(struct outbox *outbox, json_t *item)
{
	insert(outbox, 1, item);
	send_first(outbox);
}

static bool
load_item(void *ctx, struct slice key, struct slice value, struct error *err)
{
	json_t *item = json_parse(value, err);

	if (!item)
		return error_wrap(err, "a stored notice is damaged");
	json_object_set_new(item, "key", json_text(key));
	insert(ctx, SIZE_MAX, item);
	return true;
}

bool
outbox_start(struct outbox *outbox, struct helpers *helpers, struct slice receiver,
             struct error *err)
{
	static const struct helper_handler handler = { on_sender_started, on_message,
		                                       on_sender_lost };

	snprintf(outbox->prefix, sizeof(outbox->prefix), "%.16s ", sha256_hex(receiver).text);
	outbox->items = json_array();
	outbox->sender = helper_start(helpers, PROCESS_SENDER, &handler, outbox);
	if (!helper_await(outbox->sender, err) ||
	    !store_each(outbox->store, TABLE, slice_of(outbox->prefix), load_item, outbox, err))
		return false;
	send_first(outbox);
	return true;
}

struct pruning {
	struct store *store;
	const json_t *prefixes;
};

static bool
prune_item(void *ctx, struct slice key, struct slice value, UNUSED struct error *err)
{
	const struct pruning *pruning = ctx;
	const struct outbox gone = { .store = pruning->store, .host = "a former receiver" };
	struct change change = { .persist = true };

	for (size_t i = 0; i < json_array_size(pruning->prefixes); i++)
		if (slice_starts(key, json_string_value(json_array_get(pruning->prefixes, i))))
			return true;

	json_auto_t *item = json_parse(value, NULL);

	record_undelivered(&gone, item, "it is no longer in gatelatch.yaml");
	change_delete(&change, TABLE, key);
	store_commit(pruning->store, &change, NULL, NULL);
	return true;
}

bool
outbox_prune(struct store *store, const json_t *prefixes, struct error *err)
{
	return store_each(store, TABLE, SLICE(""), prune_item, &(struct pruning){ store, prefixes },
	                  err);
}

void
outbox_stop(struct outbox *outbox)
{
	helper_stop(outbox->sender);
	timer_stop(&outbox->retry);
	json_decref(outbox->items);
}
