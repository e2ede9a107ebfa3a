#include "gateway/turns.h"

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"

/* Turns outlive their calls, and nothing says when one ends, so the oldest is forgotten. */
#define TURNS_KEPT 1024
/* A run's id is the client's idempotency key, so its length is the client's choice. */
#define RUN_MAX_LEN 256

struct turn_entry {
	char *run;
	char *started_by;
	char *token;
};

struct turns {
	struct redactor *redactor;
	size_t next;
	struct turn_entry ring[TURNS_KEPT];
};

struct turns *
turns_new(struct redactor *redactor)
{
	struct turns *turns = NEW(struct turns);

	turns->redactor = redactor;
	return turns;
}

static void
entry_free(struct turn_entry *entry)
{
	free(entry->run);
	free(entry->started_by);
	free(entry->token);
}

void
turns_free(struct turns *turns)
{
	for (size_t i = 0; turns && i < TURNS_KEPT; i++)
		entry_free(&turns->ring[i]);
	free(turns);
}

struct turn
turn_find(const struct turns *turns, struct slice run)
{
	for (size_t age = 1; age <= TURNS_KEPT; age++) {
		const struct turn_entry *entry =
		    &turns->ring[(turns->next + TURNS_KEPT - age) % TURNS_KEPT];

		if (!entry->run)
			break;
		if (slice_is(run, entry->run))
			return (struct turn){ entry->started_by, entry->token };
	}
	return (struct turn){ 0 };
}

void
turn_started(struct turns *turns, struct slice run, struct turn turn)
{
	struct turn_entry *entry, oldest;

	/* The gateway runs only the first turn with an id, so a repeat cannot take the credit. */
	if (run.len == 0 || run.len > RUN_MAX_LEN || turn_find(turns, run).started_by)
		return;
	entry = &turns->ring[turns->next];
	turns->next = (turns->next + 1) % TURNS_KEPT;
	oldest = *entry;
	*entry = (struct turn_entry){ slice_dup(run), xstrdup(turn.started_by),
		                      turn.token ? xstrdup(turn.token) : NULL };
	/* Last, since the arguments may be borrowed from it. */
	entry_free(&oldest);
}

void
turn_emit(const struct turns *turns, struct buf *out, const char *run, const char *agent)
{
	struct turn turn = turn_find(turns, slice_of(run));
	autofree char *own = agent ? xasprintf("agent:%s", agent) : NULL;

	redact_emit_text(turns->redactor, out, "run", slice_of(run));
	emit_str(out, "subject", turn.token ? turn.started_by : own);
	emit_str(out, "startedBy", turn.token ? NULL : turn.started_by);
	emit_str(out, "token", turn.token);
}
