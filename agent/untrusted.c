#include "agent/untrusted.h"

#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/crypto.h"

#define TABLE_SOURCES "untrusted"
#define TABLE_RECIPIENTS "recipients"
#define MAX_SOURCE 200

/* A hash, since the model chooses how long these names are. */
static struct digest_text
key_of(const char *agent, const char *name)
{
	autofree char *both = xasprintf("%s %s", agent, name ?: "");

	return sha256_hex(slice_of(both));
}

/* A row is the day of its last use, a space and its text. This takes the day off. */
static int64_t
last_used(struct slice *row)
{
	struct slice first;
	uint64_t day = 0;

	return slice_split(row, ' ', &first) && slice_to_u64(first, &day) && day < INT32_MAX
	           ? (int64_t)day * DAY_MS
	           : 0;
}

static void
put(struct store *store, const char *table, struct digest_text key, struct slice text)
{
	autofree char *row =
	    xasprintf("%lld %.*s", (long long)(clock_now() / DAY_MS), SLICE_ARG(text));
	struct change change = { .persist = true };

	change_put(&change, table, slice_of(key.text), slice_of(row));
	store_commit(store, &change, NULL, NULL);
}

static bool
look_up(struct store *store, const char *table, struct digest_text key, struct buf *text,
        bool *found)
{
	autobuf struct buf row = { 0 };
	struct error ignored;

	if (!store_get(store, table, slice_of(key.text), &row, found, &ignored))
		return false;

	struct slice rest = buf_slice(&row);

	if (!*found)
		return true;
	if (clock_now() - last_used(&rest) >= DAY_MS)
		put(store, table, key, rest);
	buf_add(text, rest);
	return true;
}

bool
untrusted_source(struct store *store, const char *agent, const char *session, struct buf *out)
{
	bool found = false;

	if (!look_up(store, TABLE_SOURCES, key_of(agent, session), out, &found))
		buf_puts(out, "a source that cannot be looked up");
	return found;
}

void
untrusted_note(struct store *store, struct redactor *redactor, const char *agent,
               const char *session, const char *source)
{
	autobuf struct buf redacted = { 0 };

	redact_text(redactor, &redacted, slice_of(source));
	put(store, TABLE_SOURCES, key_of(agent, session),
	    slice_head(buf_slice(&redacted), MAX_SOURCE));
}

void
untrusted_forget(struct store *store, const char *agent, const char *session)
{
	struct change change = { .persist = true };

	change_delete(&change, TABLE_SOURCES, slice_of(key_of(agent, session).text));
	store_commit(store, &change, NULL, NULL);
}

bool
recipient_is_known(struct store *store, const char *agent, const char *recipient)
{
	autobuf struct buf nothing = { 0 };
	bool found = false;

	return look_up(store, TABLE_RECIPIENTS, key_of(agent, recipient), &nothing, &found) &&
	       found;
}

void
recipient_note(struct store *store, const char *agent, const char *recipient)
{
	put(store, TABLE_RECIPIENTS, key_of(agent, recipient), SLICE(""));
}

struct pruning {
	const char *table;
	int64_t before;
	struct change change;
};

static bool
prune_row(void *ctx, struct slice key, struct slice row, UNUSED struct error *err)
{
	struct pruning *pruning = ctx;

	if (last_used(&row) + DAY_MS <= pruning->before)
		change_delete(&pruning->change, pruning->table, key);
	return true;
}

void
untrusted_prune(struct store *store, int64_t now)
{
	static const char *const tables[] = { TABLE_SOURCES, TABLE_RECIPIENTS };

	for (size_t i = 0; i < COUNT(tables); i++) {
		struct pruning pruning = { tables[i], now - UNTRUSTED_KEPT_MS };
		struct error ignored;

		if (store_each(store, tables[i], SLICE(""), prune_row, &pruning, &ignored) &&
		    pruning.change.steps.len > 0)
			store_commit(store, &pruning.change, NULL, NULL);
		change_free(&pruning.change);
	}
}
