#include "notify/syslog.h"

#include <sys/param.h>

#include "audit/log.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/say.h"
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
	int64_t until; /* when it stops waiting for more records */
};

struct syslog {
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
add_message(struct syslog *syslog, struct slice line)
{
	struct record record;

	record_read(line, &record);

	struct slice kind = scan_plain(record.fields[FIELD_KIND]);
	autofree char *header = xasprintf(
	    "<%d>1 %.*s %s gatelatch - %.*s - ", FACILITY_LOG_AUDIT * 8 + severity_of(&record),
	    SLICE_ARG(record.time), store_gateway(syslog->store), SLICE_ARG(kind));

	buf_printf(&syslog->out, "%zu %s", strlen(header) + line.len, header);
	buf_add(&syslog->out, line);
}

static bool
add_record(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct syslog *syslog = ctx;

	if (syslog->out.len < BATCH_BYTES) {
		add_message(syslog, line);
		syslog->round.at.next++;
	}
	return true;
}

static void
add_checkpoint(struct syslog *syslog, uint64_t size, struct slice checkpoint)
{
	autobuf struct buf line = { 0 };

	buf_putc(&line, '{');
	emit_time(&line, "time", clock_now());
	emit_str(&line, "gateway", store_gateway(syslog->store));
	emit_str(&line, "kind", "checkpoint");
	emit_int(&line, "size", (int64_t)size);
	emit_slice(&line, "checkpoint", checkpoint);
	buf_putc(&line, '}');
	add_message(syslog, buf_slice(&line));
}

/* The next records of the round; and a checkpoint, once all that it covers has gone. */
static bool
gather(struct syslog *syslog, struct error *err)
{
	struct cursor *at = &syslog->round.at;
	autobuf struct buf checkpoint = { 0 };
	struct tree_head head;

	if (!log_head(syslog->store, &head, &checkpoint, err))
		return false;

	uint64_t end =
	    MIN(at->next + BATCH_RECORDS, MIN(head.size, syslog->round.end ?: UINT64_MAX));

	if (at->next < end && !log_each(syslog->store, NULL, (struct range){ at->next, end },
	                                add_record, syslog, err))
		return false;
	if (at->next >= head.size && at->sealed < head.size &&
	    (syslog->stopping || (clock_steady() >= syslog->next_checkpoint &&
	                          at->sealed == syslog->confirmed.sealed))) {
		at->sealed = head.size;
		add_checkpoint(syslog, head.size, buf_slice(&checkpoint));
	}
	return true;
}

static void
save_cursor(struct syslog *syslog, const struct cursor *at)
{
	autobuf struct buf value = { 0 };
	struct change change = { 0 };

	if (at->sealed != syslog->confirmed.sealed)
		syslog->next_checkpoint = clock_steady() + CHECKPOINT_MS;
	syslog->confirmed = *at;
	buf_putc(&value, '{');
	emit_int(&value, "v", CURSOR_VERSION);
	emit_int(&value, "next", (int64_t)at->next);
	emit_int(&value, "checkpoint", (int64_t)at->sealed);
	buf_putc(&value, '}');
	/* If this is lost, records are only sent again. */
	change_put(&change, CURSOR_TABLE, slice_of(syslog->config->url), buf_slice(&value));
	store_commit(syslog->store, &change, NULL, NULL);
}

/* Once for each outage, and once for its end. */
static void
announce(const struct syslog *syslog, const char *problem)
{
	const char *url = syslog->config->url;
	autobuf struct buf members = { 0 };

	if (problem)
		daemon_warn("cannot ship the log to %s, and will catch up: %s", url, problem);
	else
		daemon_say("shipping the log to %s again", url);
	emit_str(&members, "event", problem ? "failing" : "recovered");
	emit_str(&members, "resource", url);
	emit_str(&members, "message", problem);
	store_append(syslog->store, "syslog", buf_slice(&members));
}

static void step(void *ctx);

/* problem is NULL if the collector has confirmed it. */
static void
end_round(struct syslog *syslog, const char *problem)
{
	if (!problem)
		save_cursor(syslog, &syslog->round.at);
	if (!problem != !syslog->retry_ms)
		announce(syslog, problem);
	syslog->awaited = 0;
	syslog->round = (struct round){ syslog->confirmed };
	syslog->retry_ms = problem ? MIN(MAX(2 * syslog->retry_ms, POLL_MS), MAX_RETRY_MS) : 0;
	timer_stop(&syslog->timer);
	if (!problem || !syslog->stopping)
		timer_start(&syslog->timer, syslog->loop, syslog->retry_ms, step, syslog);
}

static void
ask_sender(struct syslog *syslog, enum message_type type)
{
	syslog->awaited = type;
	helper_send(syslog->sender, (struct message){ type, NULL, buf_slice(&syslog->out) });
	buf_free(&syslog->out);
}

static void
step(void *ctx)
{
	struct syslog *syslog = ctx;
	struct round *round = &syslog->round;
	struct error err;

	if (!gather(syslog, &err)) {
		buf_free(&syslog->out);
		end_round(syslog, err.text);
	} else if (syslog->out.len > 0) {
		/* After a failure, find out at once whether it is over. */
		if (round->end == 0)
			*round =
			    (struct round){ round->at, round->at.next + ROUND_RECORDS,
				            clock_steady() + (syslog->retry_ms ? 0 : ROUND_MS) };
		ask_sender(syslog, MSG_POST);
	} else if (round->end > 0 && (syslog->stopping || round->at.next >= round->end ||
	                              clock_steady() >= round->until)) {
		ask_sender(syslog, MSG_SETTLE);
	} else if (!syslog->stopping) {
		timer_start(&syslog->timer, syslog->loop, POLL_MS, step, syslog);
	}
}

static bool
on_sent(void *ctx, struct message *message)
{
	struct syslog *syslog = ctx;
	const char *problem = json_get_str(message->fields, "problem");

	if (!syslog->awaited)
		return false;
	if (problem || syslog->awaited == MSG_SETTLE) {
		end_round(syslog, problem);
	} else {
		syslog->awaited = 0;
		step(syslog);
	}
	return true;
}

static void
on_sender_lost(void *ctx)
{
	struct syslog *syslog = ctx;

	if (syslog->round.end > 0)
		end_round(syslog, "its sender process ended");
}

static void
on_sender_started(void *ctx, struct helper *sender)
{
	const struct syslog_config *config = ((const struct syslog *)ctx)->config;
	json_t *setup = json_pack("{s{ss si sb ss* ss* ss*}}", "syslog", "host", config->host,
	                          "port", config->port, "tls", config->tls, "ca", config->ca,
	                          "certificate", config->certificate, "key", config->key);

	helper_send(sender, (struct message){ MSG_SETUP, setup });
}

static bool
load_cursor(struct syslog *syslog, struct error *err)
{
	autobuf struct buf value = { 0 };
	bool found;

	if (!store_get(syslog->store, CURSOR_TABLE, slice_of(syslog->config->url), &value, &found,
	               err))
		return false;
	if (found &&
	    !(slice_to_u64(scan_get(buf_slice(&value), "next"), &syslog->confirmed.next) &&
	      slice_to_u64(scan_get(buf_slice(&value), "checkpoint"), &syslog->confirmed.sealed)))
		syslog->confirmed = (struct cursor){ 0 };
	return true;
}

struct syslog *
syslog_open(struct loop *loop, struct helpers *helpers, struct store *store,
            const struct syslog_config *config, struct error *err)
{
	static const struct helper_handler handler = { on_sender_started, on_sent, on_sender_lost };
	autofree struct syslog *syslog = NEW(struct syslog);

	*syslog = (struct syslog){ loop, store, config };
	syslog->sender = helper_start(helpers, PROCESS_SENDER, &handler, syslog);
	if (!helper_await(syslog->sender, err) || !load_cursor(syslog, err)) {
		helper_stop(syslog->sender);
		return NULL;
	}
	syslog->round.at = syslog->confirmed;
	timer_start(&syslog->timer, syslog->loop, 0, step, syslog);
	return TAKE(syslog);
}

/* The last rounds send what is committed by then. */
void
syslog_close(struct syslog *syslog)
{
	struct timer limit = { 0 };

	if (!syslog)
		return;
	store_settle(syslog->store);
	syslog->stopping = true;
	if (!syslog->awaited)
		timer_start(&syslog->timer, syslog->loop, 0, step, syslog);
	timer_start(&limit, syslog->loop, LAST_ROUNDS_MS, NULL, NULL);
	while (limit.running && (syslog->awaited || syslog->timer.running))
		loop_turn(syslog->loop);
	if (syslog->awaited)
		end_round(syslog, "it does not answer");
	timer_stop(&limit);
	timer_stop(&syslog->timer);
	helper_stop(syslog->sender);
	free(syslog);
}
