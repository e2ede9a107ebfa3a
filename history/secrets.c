/*
 * A version holds marks in place of secrets. So that it can come back whole, each secret is sealed
 * under its mark and its resource: a mark that is copied to another file opens nothing there.
 */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/scan.h"
#include "base/seal.h"
#include "history/state.h"

#define TABLE_SECRETS "history.secrets"
/* Of one value. Each costs a row, and an agent can write any number of them. */
#define MAX_SECRETS 100
#define MARK_LEN (sizeof(REDACTED_PREFIX "0123456789abcdef]") - 1)

struct keeping {
	struct history *history;
	const char *resource;
	unsigned count;
};

static bool
load_key(const struct history *history, struct seal_key *key)
{
	autofree char *path = xasprintf("%s/keys/approvals.key", history->env.home);
	struct error ignored;

	return seal_key_load(path, key, &ignored);
}

static bool
recall(const struct history *history, const char *name, struct buf *secret)
{
	autobuf struct buf sealed = { 0 };
	struct seal_key key;
	struct error ignored;
	bool found = false;

	return row_get(history, TABLE_SECRETS, name, &sealed, &found, &ignored) && found &&
	       load_key(history, &key) && unseal(secret, &key, slice_of(name), buf_slice(&sealed));
}

static void
keep(void *ctx, struct slice mark, struct slice secret)
{
	struct keeping *keeping = ctx;
	autofree char *name = xasprintf("%s %.*s", keeping->resource, SLICE_ARG(mark));
	CLEANUP(buf_wipe) struct buf known = { 0 };
	autobuf struct buf sealed = { 0 };
	struct change change = { 0 };
	struct seal_key key;

	if (++keeping->count > MAX_SECRETS || recall(keeping->history, name, &known) ||
	    !load_key(keeping->history, &key))
		return;
	seal(&sealed, &key, slice_of(name), secret);
	row_put(keeping->history, &change, TABLE_SECRETS, name, buf_slice(&sealed));
	history_commit(keeping->history, &change);
}

json_t *
content_redact(struct history *history, const char *resource, const json_t *value)
{
	struct keeping keeping = { history, resource };
	autobuf struct buf plain = { 0 };
	autobuf struct buf redacted = { 0 };
	struct error ignored;

	json_append(&plain, value);
	if (!scan_check(buf_slice(&plain), &ignored))
		return NULL;
	redactor_on_secret(history->env.redactor, resource ? keep : NULL, &keeping);
	redact_json(history->env.redactor, &redacted, buf_slice(&plain),
	            &(struct redaction){ .secrets = "payload.env.*", .whole = true });
	redactor_on_secret(history->env.redactor, NULL, NULL);
	return json_parse(buf_slice(&redacted), &ignored);
}

/* The first in text, or absent. */
static struct slice
find_mark(struct slice text)
{
	const char *at;

	while (text.len >= MARK_LEN &&
	       (at = memmem(text.ptr, text.len, REDACTED_PREFIX, strlen(REDACTED_PREFIX)))) {
		text = slice_skip(text, (size_t)(at - text.ptr));
		if (text.len >= MARK_LEN && text.ptr[MARK_LEN - 1] == ']')
			return slice_head(text, MARK_LEN);
		text = slice_skip(text, 1);
	}
	return NO_SLICE;
}

bool
has_secret_mark(struct slice text)
{
	return find_mark(text).ptr != NULL;
}

static json_t *
reveal_text(const struct history *history, const char *resource, struct slice text)
{
	CLEANUP(buf_wipe) struct buf out = { 0 };

	for (struct slice mark; (mark = find_mark(text)).ptr;) {
		autofree char *name = xasprintf("%s %.*s", resource, SLICE_ARG(mark));
		size_t start = (size_t)(mark.ptr - text.ptr);

		buf_add(&out, slice_head(text, start));
		if (!recall(history, name, &out))
			buf_add(&out, mark);
		text = slice_skip(text, start + mark.len);
	}
	buf_add(&out, text);
	return json_text(buf_slice(&out));
}

json_t *
content_reveal(const struct history *history, const char *resource, const json_t *value)
{
	if (json_is_string(value))
		return reveal_text(history, resource, json_slice(value));

	json_t *copy = json_copy((json_t *)value), *inner;
	const char *key;
	size_t i;

	json_object_foreach ((json_t *)value, key, inner)
		json_object_set_new(copy, key, content_reveal(history, resource, inner));
	json_array_foreach (value, i, inner)
		json_array_set_new(copy, i, content_reveal(history, resource, inner));
	return copy;
}
