/*
 * Fills a new store with records like a busy gateway's, for audit.py, and prints what they cost.
 * Whatever their number, NEEDLES of them have the subject "intruder".
 */
#include <stdio.h>
#include <time.h>

#include "audit/redact.h"
#include "audit/store.h"
#include "base/emit.h"

#define NEEDLES 20
#define CLIENTS 64
/* What gathers in 50 ms at 50,000 calls a second. */
#define BATCH 2500

static void
describe_call(struct redactor *redactor, struct buf *out, uint64_t n, bool needle)
{
	static const char *const calls[][3] = {
		{ "health", "status", "{}" },
		{ "cron.list", "cron-read", "{\"includeDisabled\":true}" },
		{ "agents.files.get", "persona-read",
		  "{\"agentId\":\"main\",\"name\":\"SOUL.md\"}" },
		{ "chat.history", "chat-read",
		  "{\"sessionKey\":\"agent:main:main\",\"limit\":200}" },
	};
	static const char *const subjects[] = { "ui", "deploy", "monitor", "agent:main", "ci" };
	const char *const *call = calls[n * 7 / 3 % COUNT(calls)];
	/* Each client gets a new token now and then. */
	uint64_t client = n / 100000 * CLIENTS + n % CLIENTS;

	emit_str(out, "subject", needle ? "intruder" : subjects[client % COUNT(subjects)]);
	buf_puts(out, ",\"token\":\"");
	buf_int(out, (int64_t)(1000000000000000 + client * 7919));
	buf_puts(out, "\",\"peer\":\"127.0.0.1:");
	buf_int(out, (int64_t)(40000 + client % 20000));
	buf_putc(out, '"');
	emit_int(out, "conn", (int64_t)client);
	emit_str(out, "method", call[0]);
	emit_str(out, "decision", "allow");
	emit_str(out, "effect", call[1]);
	emit_str(out, "agent", "main");
	redact_emit(redactor, out, "params", slice_of(call[2]), NULL);
}

static bool
fill(struct store *store, struct redactor *redactor, uint64_t count, struct error *err)
{
	autobuf struct buf members = { 0 };

	for (uint64_t n = 0; n < count; n++) {
		buf_truncate(&members, 0);
		describe_call(redactor, &members, n, n % (count / NEEDLES) == 7);
		if (!store_append(store, "call", buf_slice(&members)))
			return error_set(err, "the queue is full");
		if (n % BATCH == BATCH - 1 && !store_flush(store, err))
			return false;
	}
	return store_flush(store, err);
}

int
main(int argc, char **argv)
{
	struct error err;
	uint64_t count;

	if (argc != 3 || !slice_to_u64(slice_of(argv[2]), &count) || count < 1000) {
		(void)fputs("usage: bench_audit HOME RECORDS, from 1000\n", stderr);
		return 2;
	}

	struct store *store = store_create(argv[1], &err) ? store_open(argv[1], &err) : NULL;
	struct redactor *redactor = store ? redactor_open(argv[1], &err) : NULL;
	bool ok = redactor && fill(store, redactor, count, &err);

	redactor_close(redactor);
	store_close(store);
	if (!ok) {
		(void)fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	printf("%.2f\n", (double)clock() / CLOCKS_PER_SEC * 1e6 / (double)count);
	return 0;
}
