#include "gateway/ship/ship.h"

#include "audit/log.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/thread.h"
#include "gateway/ship/collector.h"

/* By the collector's URL, so that a new collector gets the whole log. */
#define CURSOR_TABLE "syslog"
#define CURSOR_VERSION 1

#define POLL_MS 250
#define MAX_RETRY_MS (10 * SECOND_MS)
/* A connection is confirmed after this much, which bounds what a failure repeats. */
#define ROUND_MS (5 * SECOND_MS)
#define ROUND_RECORDS 20000
#define CHECKPOINT_MS MINUTE_MS
#define SEND_BYTES ((size_t)64 << 10)

#define FACILITY_LOG_AUDIT 13
enum severity {
	SEVERITY_WARNING = 4,
	SEVERITY_NOTICE = 5,
	SEVERITY_INFO = 6,
};

struct cursor {
	uint64_t next;   /* the first record that is still to be sent */
	uint64_t sealed; /* the size of the last checkpoint that was sent */
};

/* All but thread belongs to the thread while it runs. */
struct ship {
	struct store *store;
	struct collector *collector;
	pthread_t thread;
	struct cursor confirmed;
	int64_t next_checkpoint;
	bool failing;
	struct buf out;
};

static enum severity
severity_of(const struct record *record)
{
	if (scan_string_is(record->fields[FIELD_DECISION], "deny") ||
	    scan_string_is(record->fields[FIELD_KIND], "drift") ||
	    scan_string_is(record->fields[FIELD_KIND], "store"))
		return SEVERITY_WARNING;
	return scan_string_is(record->fields[FIELD_DECISION], "hold") ? SEVERITY_NOTICE
	                                                              : SEVERITY_INFO;
}

static bool
send_out(struct ship *ship, struct error *err)
{
	bool ok = collector_send(ship->collector, buf_slice(&ship->out), err);

	buf_truncate(&ship->out, 0);
	return ok;
}

/* RFC 5424, framed by octet counting. The message is the line itself, so it is still a leaf. */
static bool
add_message(void *ctx, struct slice line, struct error *err)
{
	struct ship *ship = ctx;
	struct record record;

	record_read(line, &record);

	struct slice kind = scan_plain(record.fields[FIELD_KIND]);
	autofree char *header = xasprintf(
	    "<%d>1 %.*s %s gatelatch - %.*s - ", FACILITY_LOG_AUDIT * 8 + severity_of(&record),
	    SLICE_ARG(record.time), store_gateway(ship->store), SLICE_ARG(kind));

	buf_printf(&ship->out, "%zu %s", strlen(header) + line.len, header);
	buf_add(&ship->out, line);
	return ship->out.len < SEND_BYTES || send_out(ship, err);
}

static bool
add_checkpoint(struct ship *ship, uint64_t size, struct slice checkpoint, struct error *err)
{
	autobuf struct buf line = { 0 };

	buf_putc(&line, '{');
	emit_time(&line, "time", clock_now());
	emit_str(&line, "gateway", store_gateway(ship->store));
	emit_str(&line, "kind", "checkpoint");
	emit_int(&line, "size", (int64_t)size);
	emit_slice(&line, "checkpoint", checkpoint);
	buf_putc(&line, '}');
	return add_message(ship, buf_slice(&line), err);
}

static bool
checkpoint_due(const struct ship *ship, const struct cursor *at, uint64_t size, bool last)
{
	return at->sealed < size && (last || clock_steady() >= ship->next_checkpoint);
}

/* Sends what there is, up to record end; and a checkpoint, once all that it covers has gone. */
static bool
send_news(struct ship *ship, struct cursor *at, uint64_t end, bool last, struct error *err)
{
	autobuf struct buf checkpoint = { 0 };
	struct tree_head head;

	if (!log_head(ship->store, &head, &checkpoint, err))
		return false;
	if (end > head.size)
		end = head.size;
	if (!log_each(ship->store, NULL, (struct range){ at->next, end }, add_message, ship, err))
		return false;
	at->next = end;
	if (end == head.size && checkpoint_due(ship, at, head.size, last) &&
	    (last || at->sealed == ship->confirmed.sealed)) {
		at->sealed = head.size;
		if (!add_checkpoint(ship, head.size, buf_slice(&checkpoint), err))
			return false;
	}
	return send_out(ship, err);
}

static void
save_cursor(struct ship *ship, const struct cursor *at)
{
	autobuf struct buf value = { 0 };
	struct change change = { 0 };

	if (at->sealed != ship->confirmed.sealed)
		ship->next_checkpoint = clock_steady() + CHECKPOINT_MS;
	ship->confirmed = *at;
	buf_putc(&value, '{');
	emit_int(&value, "v", CURSOR_VERSION);
	emit_int(&value, "next", (int64_t)at->next);
	emit_int(&value, "checkpoint", (int64_t)at->sealed);
	buf_putc(&value, '}');
	/* If this is lost, records are only sent again. */
	change_put(&change, CURSOR_TABLE, slice_of(collector_url(ship->collector)),
	           buf_slice(&value));
	store_commit(ship->store, &change, NULL, NULL);
}

static bool
send_round(struct ship *ship, bool last, struct error *err)
{
	struct cursor at = ship->confirmed;
	uint64_t end = at.next + ROUND_RECORDS;
	/* After a failure, find out at once whether it is over. */
	int64_t until = clock_steady() + (ship->failing ? 0 : ROUND_MS);

	if (!collector_connect(ship->collector, err))
		return false;
	do {
		if (!send_news(ship, &at, end, last, err))
			return false;
	} while (at.next < end && clock_steady() < until &&
	         collector_rest(ship->collector, POLL_MS));
	if (!collector_confirm(ship->collector, err))
		return false;
	save_cursor(ship, &at);
	return true;
}

/* Once for each outage, and once for its end. */
static void
announce(struct ship *ship, const struct error *failure)
{
	const char *url = collector_url(ship->collector);
	autobuf struct buf members = { 0 };

	if (ship->failing == (failure != NULL))
		return;
	ship->failing = failure != NULL;
	if (failure)
		daemon_warn("cannot ship the log to %s, and will catch up: %s", url, failure->text);
	else
		daemon_say("shipping the log to %s again", url);
	emit_str(&members, "event", failure ? "failing" : "recovered");
	emit_str(&members, "resource", url);
	emit_str(&members, "message", failure ? failure->text : NULL);
	store_append(ship->store, "syslog", buf_slice(&members));
}

/* Returns whether it sent anything. */
static bool
catch_up(struct ship *ship, bool last)
{
	struct tree_head head;
	struct error err;
	bool ok = log_head(ship->store, &head, NULL, &err);

	if (ok && ship->confirmed.next >= head.size &&
	    !checkpoint_due(ship, &ship->confirmed, head.size, last))
		return false;
	ok = ok && send_round(ship, last, &err);
	collector_disconnect(ship->collector);
	buf_free(&ship->out);
	announce(ship, ok ? NULL : &err);
	return ok;
}

static void *
run(void *ctx)
{
	struct ship *ship = ctx;

	for (int64_t pause = 0; collector_rest(ship->collector, pause);) {
		if (catch_up(ship, false))
			pause = 0;
		else if (!ship->failing || pause < POLL_MS)
			pause = POLL_MS;
		else
			pause = 2 * pause < MAX_RETRY_MS ? 2 * pause : MAX_RETRY_MS;
	}
	while (catch_up(ship, true))
		continue;
	return NULL;
}

static bool
load_cursor(struct ship *ship, struct error *err)
{
	autobuf struct buf value = { 0 };
	bool found;

	if (!store_get(ship->store, CURSOR_TABLE, slice_of(collector_url(ship->collector)), &value,
	               &found, err))
		return false;
	if (found &&
	    !(slice_to_u64(scan_get(buf_slice(&value), "next"), &ship->confirmed.next) &&
	      slice_to_u64(scan_get(buf_slice(&value), "checkpoint"), &ship->confirmed.sealed)))
		ship->confirmed = (struct cursor){ 0 };
	return true;
}

static bool
ship_open(struct daemon *daemon, struct error *err)
{
	const struct node *section = node_get(node_get(daemon->config->root, "audit"), "syslog");

	if (!section)
		return true;

	autofree struct ship *ship = NEW(struct ship);

	ship->store = daemon->store;
	ship->collector = collector_new(daemon->config, section, err);
	if (!ship->collector || !load_cursor(ship, err) ||
	    !thread_start(&ship->thread, "syslog", run, ship, err)) {
		collector_free(ship->collector);
		return false;
	}
	daemon->ship = TAKE(ship);
	return true;
}

static void
ship_close(struct daemon *daemon)
{
	autofree struct ship *ship = TAKE(daemon->ship);

	if (!ship)
		return;
	/* The last round sends what is committed by then. */
	store_settle(ship->store);
	collector_hurry(ship->collector);
	pthread_join(ship->thread, NULL);
	collector_free(ship->collector);
}

const struct service ship_service = { .open = ship_open, .close = ship_close };
