#include "notify/syslog.h"

#include <sys/param.h>

#include "audit/log.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "config/config.h"
#include "privsep/helper.h"

/* By the collector's URL, so that a new collector gets the whole log. */
#define CURSOR_TABLE "syslog"
#define CURSOR_VERSION 1

#define POLL_MS 250
#define MAX_RETRY_MS (10 * SECOND_MS)
/* A connection is confirmed after this much, which bounds what a failure repeats. */
#define ROUND_MS (5 * SECOND_MS)
#define ROUND_RECORDS 20000
#define CHECKPOINT_MS MINUTE_MS
/* The log is read on the event loop, so only this much at a time. */
#define BATCH_RECORDS 256
#define BATCH_BYTES ((size_t)256 << 10)
#define LAST_ROUNDS_MS (3 * SECOND_MS)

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

/* What is sent over one connection, and confirmed together. */
struct round {
	struct cursor at;
	uint64_t end;  /* of its records; 0 between rounds */
	int64_t until; /* it waits for more records so long */
};

struct ship {
	struct loop *loop;
	struct store *store;
	const struct syslog_config *config;
	struct helper *sender;
	enum message_type awaited; /* MSG_POST or MSG_SETTLE; 0 if the sender owes nothing */
	struct timer timer;
	struct cursor confirmed;
	struct round round;
	int64_t next_checkpoint;
	int64_t retry_ms; /* 0 unless it is failing */
	bool stopping;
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

/* RFC 5424, framed by octet counting. The message is the line itself, so it is still a leaf. */
static void
add_message(struct ship *ship, struct slice line)
{
	struct record record;

	record_read(line, &record);

	struct slice kind = scan_plain(record.fields[FIELD_KIND]);
	autofree char *header = xasprintf(
	    "<%d>1 %.*s %s gatelatch - %.*s - ", FACILITY_LOG_AUDIT * 8 + severity_of(&record),
	    SLICE_ARG(record.time), store_gateway(ship->store), SLICE_ARG(kind));

	buf_printf(&ship->out, "%zu %s", strlen(header) + line.len, header);
	buf_add(&ship->out, line);
}

static bool
add_record(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct ship *ship = ctx;

	if (ship->out.len < BATCH_BYTES) {
		add_message(ship, line);
		ship->round.at.next++;
	}
	return true;
}

static void
add_checkpoint(struct ship *ship, uint64_t size, struct slice checkpoint)
{
	autobuf struct buf line = { 0 };

	buf_putc(&line, '{');
	emit_time(&line, "time", clock_now());
	emit_str(&line, "gateway", store_gateway(ship->store));
	emit_str(&line, "kind", "checkpoint");
	emit_int(&line, "size", (int64_t)size);
	emit_slice(&line, "checkpoint", checkpoint);
	buf_putc(&line, '}');
	add_message(ship, buf_slice(&line));
}

/* The next records of the round; and a checkpoint, once all that it covers has gone. */
static bool
gather(struct ship *ship, struct error *err)
{
	struct cursor *at = &ship->round.at;
	autobuf struct buf checkpoint = { 0 };
	struct tree_head head;

	if (!log_head(ship->store, &head, &checkpoint, err))
		return false;

	uint64_t end = MIN(at->next + BATCH_RECORDS, MIN(head.size, ship->round.end ?: UINT64_MAX));

	if (at->next < end &&
	    !log_each(ship->store, NULL, (struct range){ at->next, end }, add_record, ship, err))
		return false;
	if (at->next >= head.size && at->sealed < head.size &&
	    (ship->stopping ||
	     (clock_steady() >= ship->next_checkpoint && at->sealed == ship->confirmed.sealed))) {
		at->sealed = head.size;
		add_checkpoint(ship, head.size, buf_slice(&checkpoint));
	}
	return true;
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
	change_put(&change, CURSOR_TABLE, slice_of(ship->config->url), buf_slice(&value));
	store_commit(ship->store, &change, NULL, NULL);
}

/* Once for each outage, and once for its end. */
static void
announce(const struct ship *ship, const char *problem)
{
	const char *url = ship->config->url;
	autobuf struct buf members = { 0 };

	if (problem)
		daemon_warn("cannot ship the log to %s, and will catch up: %s", url, problem);
	else
		daemon_say("shipping the log to %s again", url);
	emit_str(&members, "event", problem ? "failing" : "recovered");
	emit_str(&members, "resource", url);
	emit_str(&members, "message", problem);
	store_append(ship->store, "syslog", buf_slice(&members));
}

static void step(void *ctx);

/* problem is NULL if the collector has confirmed it. */
static void
end_round(struct ship *ship, const char *problem)
{
	if (!problem)
		save_cursor(ship, &ship->round.at);
	if (!problem != !ship->retry_ms)
		announce(ship, problem);
	ship->awaited = 0;
	ship->round = (struct round){ ship->confirmed };
	ship->retry_ms = problem ? MIN(MAX(2 * ship->retry_ms, POLL_MS), MAX_RETRY_MS) : 0;
	timer_stop(&ship->timer);
	if (!problem || !ship->stopping)
		timer_start(&ship->timer, ship->loop, ship->retry_ms, step, ship);
}

static void
ask_sender(struct ship *ship, enum message_type type)
{
	ship->awaited = type;
	helper_send(ship->sender, (struct message){ type, NULL, buf_slice(&ship->out) });
	buf_free(&ship->out);
}

static void
step(void *ctx)
{
	struct ship *ship = ctx;
	struct round *round = &ship->round;
	struct error err;

	if (!gather(ship, &err)) {
		buf_free(&ship->out);
		end_round(ship, err.text);
	} else if (ship->out.len > 0) {
		/* After a failure, find out at once whether it is over. */
		if (round->end == 0)
			*round = (struct round){ round->at, round->at.next + ROUND_RECORDS,
				                 clock_steady() + (ship->retry_ms ? 0 : ROUND_MS) };
		ask_sender(ship, MSG_POST);
	} else if (round->end > 0 && (ship->stopping || round->at.next >= round->end ||
	                              clock_steady() >= round->until)) {
		ask_sender(ship, MSG_SETTLE);
	} else if (!ship->stopping) {
		timer_start(&ship->timer, ship->loop, POLL_MS, step, ship);
	}
}

static bool
on_sent(void *ctx, struct message *message)
{
	struct ship *ship = ctx;
	const char *problem = json_get_str(message->fields, "problem");

	if (!ship->awaited)
		return false;
	if (problem || ship->awaited == MSG_SETTLE) {
		end_round(ship, problem);
	} else {
		ship->awaited = 0;
		step(ship);
	}
	return true;
}

static void
on_sender_lost(void *ctx)
{
	struct ship *ship = ctx;

	if (ship->round.end > 0)
		end_round(ship, "its sender process ended");
}

static void
on_sender_started(void *ctx, struct helper *sender)
{
	const struct syslog_config *config = ((const struct ship *)ctx)->config;
	json_t *setup = json_pack("{s{ss si sb ss* ss* ss*}}", "syslog", "host", config->host,
	                          "port", config->port, "tls", config->tls, "ca", config->ca,
	                          "certificate", config->certificate, "key", config->key);

	helper_send(sender, (struct message){ MSG_SETUP, setup });
}

static bool
load_cursor(struct ship *ship, struct error *err)
{
	autobuf struct buf value = { 0 };
	bool found;

	if (!store_get(ship->store, CURSOR_TABLE, slice_of(ship->config->url), &value, &found, err))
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
	static const struct helper_handler handler = { on_sender_started, on_sent, on_sender_lost };

	if (!daemon->config->syslog.url)
		return true;

	autofree struct ship *ship = NEW(struct ship);

	*ship = (struct ship){ daemon->loop, daemon->store, &daemon->config->syslog };
	ship->sender = helper_start(daemon->helpers, PROCESS_SENDER, &handler, ship);
	if (!helper_await(ship->sender, err) || !load_cursor(ship, err)) {
		helper_stop(ship->sender);
		return false;
	}
	ship->round.at = ship->confirmed;
	timer_start(&ship->timer, ship->loop, 0, step, ship);
	daemon->ship = TAKE(ship);
	return true;
}

/* The last rounds send what is committed by then. */
static void
ship_close(struct daemon *daemon)
{
	autofree struct ship *ship = TAKE(daemon->ship);
	struct timer limit = { 0 };

	if (!ship)
		return;
	store_settle(ship->store);
	ship->stopping = true;
	if (!ship->awaited)
		timer_start(&ship->timer, ship->loop, 0, step, ship);
	timer_start(&limit, ship->loop, LAST_ROUNDS_MS, NULL, NULL);
	while (limit.running && (ship->awaited || ship->timer.running))
		loop_turn(ship->loop);
	if (ship->awaited)
		end_round(ship, "it does not answer");
	timer_stop(&limit);
	timer_stop(&ship->timer);
	helper_stop(ship->sender);
}

const struct service ship_service = { .open = ship_open, .close = ship_close };
