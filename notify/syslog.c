#include "notify/syslog.h"

#include <sys/param.h>

#include "audit/log.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/say.h"
#include "base/scan.h"
#include "config/config.h"
#include "notify/syslog_message.h"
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

static bool
add_record(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct syslog *syslog = ctx;
	uint64_t seq;

	if (syslog->out.len < BATCH_BYTES) {
		syslog_add_record(&syslog->out, syslog->config, line);
		if (slice_to_u64(scan_get(line, "seq"), &seq))
			syslog->round.at.next = MAX(syslog->round.at.next, seq);
		syslog->round.at.next++;
	}
	return true;
}

/* A message that is no record of the log. Takes members. */
static void
add_notice(struct syslog *syslog, const char *kind, json_t *members)
{
	json_auto_t *notice = json_pack("{ss ss ss}", "time", clock_format(clock_now()).text,
	                                "gateway", store_gateway(syslog->store), "kind", kind);
	autobuf struct buf line = { 0 };

	json_object_update_new(notice, members);
	json_append(&line, notice);
	syslog_add_record(&syslog->out, syslog->config, buf_slice(&line));
}

/* An archive that was moved away must not hold up the records after it. */
static bool
add_records(struct syslog *syslog, struct range range, struct error *err)
{
	json_decref(log_take_missing(syslog->store));
	if (!log_each(syslog->store, NULL, range, add_record, syslog, err))
		return false;

	json_auto_t *missing = log_take_missing(syslog->store);
	uint64_t *next = &syslog->round.at.next;

	for (size_t i = 0; i < json_array_size(missing); i++) {
		json_t *archive = json_array_get(missing, i);

		/* The batch was full before it came to this one. */
		if (*next < (uint64_t)json_get_int(archive, "first", 0))
			break;
		*next = MAX(*next, (uint64_t)json_get_int(archive, "last", 0) + 1);
		add_notice(syslog, "missing", json_incref(archive));
	}
	return true;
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

	if (at->next < end && !add_records(syslog, (struct range){ at->next, end }, err))
		return false;
	if (at->next >= head.size && at->sealed < head.size &&
	    (syslog->stopping || (clock_steady() >= syslog->next_checkpoint &&
	                          at->sealed == syslog->confirmed.sealed))) {
		at->sealed = head.size;
		add_notice(syslog, "checkpoint",
		           json_pack("{sI so}", "size", (json_int_t)head.size, "checkpoint",
		                     json_text(buf_slice(&checkpoint))));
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
