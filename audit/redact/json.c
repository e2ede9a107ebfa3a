/* Copying a JSON value without its secrets and its bulk. */
#include "audit/redact/private.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "base/json5.h"
#include "base/scan.h"

#define MAX_STRING ((size_t)32 << 10)
#define MAX_VERSIONED ((size_t)1 << 10)
#define MAX_OUTPUT ((size_t)256 << 10)
/* Each level reads its value again, so bulk that is nested deeper than this is not entered. */
#define BULK_DEPTH 4
/* Nor is any list or object, once so much output was made only to be thrown away. */
#define MAX_WASTED (4 * MAX_OUTPUT)
#define SCRATCH_KEPT (4 * MAX_STRING)

/* What OpenClaw sends, and takes back, in place of a secret that is to stay as it is. */
#define OPENCLAW_PLACEHOLDER "__OPENCLAW_REDACTED__"

struct walk {
	struct redactor *redactor;
	struct buf *out;
	const struct redaction *how;
	size_t limit; /* of out's length */
	size_t wasted;
};

/* Where a value sits. */
struct place {
	const struct place *parent;
	struct slice key; /* as JSON; absent for an item */
	unsigned depth;
	bool secret;
	bool chat;
	bool config; /* in a config that no approver has to read */
};

static void walk_value(struct walk *walk, struct slice value, const struct place *place);

static bool
path_leads_to(struct slice path, const struct place *place, struct buf *scratch)
{
	for (; place->parent; place = place->parent) {
		size_t start = path.len;

		while (start > 0 && path.ptr[start - 1] != '.')
			start--;

		struct slice name = slice_skip(path, start);

		if (name.len == 0 ||
		    !(slice_is(name, "*") || slice_eq(name, scan_text(place->key, scratch))))
			return false;
		path = slice_head(path, start ? start - 1 : 0);
	}
	return path.len == 0;
}

static bool
is_listed(const struct walk *walk, const struct place *place)
{
	struct slice rest = slice_of(walk->how->secrets);
	struct slice path;

	while (rest.len > 0 && slice_split(&rest, ' ', &path))
		if (path_leads_to(path, place, &walk->redactor->decoded))
			return true;
	return false;
}

static void
put_omitted(struct buf *out, struct slice bytes)
{
	buf_printf(out, "\"" OMITTED_PREFIX "%zu:sha256:%s]\"", bytes.len, sha256_hex(bytes).text);
}

static void
put_secret(const struct walk *walk, struct slice text)
{
	buf_putc(walk->out, '"');
	redact_secret(walk->redactor, walk->out, text);
	buf_putc(walk->out, '"');
}

static struct slice
clean(struct redactor *redactor, struct slice text)
{
	buf_truncate(&redactor->cleaned, 0);
	redactor_clean(redactor, &redactor->cleaned, text);
	return buf_slice(&redactor->cleaned);
}

/* The hash is keyed, since a short message could be guessed from a plain one. */
static void
put_chat(const struct walk *walk, struct slice text)
{
	struct buf *kept = &walk->redactor->cleaned;
	size_t len = walk->redactor->chat_bytes;

	/* Cleaned before it is cut, or the cut could leave the first half of a secret. */
	if (len > 0)
		clean(walk->redactor, text);
	if (len > kept->len)
		len = kept->len;
	while (len > 0 && (kept->data[len] & 0xc0) == 0x80)
		len--;
	buf_truncate(kept, len);
	buf_printf(kept, OMITTED_PREFIX "%zu:keyed:", text.len);
	redactor_hash(walk->redactor, kept, text);
	buf_putc(kept, ']');
	emit_quoted(walk->out, buf_slice(kept));
}

static void
put_text(const struct walk *walk, struct slice text)
{
	if (text.len > MAX_STRING && !walk->how->whole)
		put_omitted(walk->out, text);
	else
		emit_quoted(walk->out, clean(walk->redactor, text));
}

/* "${NAME}" says where a secret is, and an approver needs to see that. */
static bool
is_placeholder(struct slice text)
{
	if (text.len == 0 || slice_is(text, OPENCLAW_PLACEHOLDER))
		return true;
	if (!slice_starts(text, "${") || !slice_ends(text, "}"))
		return false;
	for (size_t i = 2; i < text.len - 1; i++)
		if (!text.ptr[i] || !strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", text.ptr[i]))
			return false;
	return true;
}

/* So does OpenClaw's reference to a secret, which has just these members. */
static bool
is_reference(struct slice object)
{
	struct slice key;
	struct slice value;
	bool sourced = false;

	while (scan_member(&object, &key, &value)) {
		if (scan_string_is(key, "source"))
			sourced = true;
		else if (!scan_string_is(key, "provider") && !scan_string_is(key, "id"))
			return false;
	}
	return sourced;
}

static void
walk_string(const struct walk *walk, struct slice value, const struct place *place)
{
	struct slice text = scan_text(value, &walk->redactor->decoded);

	if (place->secret && !is_placeholder(text))
		put_secret(walk, text);
	else if (place->chat && text.len > walk->redactor->chat_bytes && text.len <= MAX_STRING)
		put_chat(walk, text);
	else if (walk->how->versioned && text.len > MAX_VERSIONED && place->depth == 1 &&
	         scan_string_is(place->key, "content"))
		put_omitted(walk->out, clean(walk->redactor, text));
	else
		put_text(walk, text);
}

static void
walk_number(const struct walk *walk, struct slice value, const struct place *place)
{
	if (place->secret)
		put_secret(walk, value);
	else if (value.len <= MAX_STRING && slice_eq(clean(walk->redactor, value), value))
		buf_add(walk->out, value);
	else
		put_text(walk, value);
}

/* A config, whose secrets can be found only once it is parsed. */
static void
walk_raw(const struct walk *walk, struct slice value)
{
	autobuf struct buf source = { 0 };
	autobuf struct buf json = { 0 };
	autobuf struct buf redacted = { 0 };
	struct slice text = scan_text(value, &source);
	struct walk inner = { walk->redactor, &redacted,
		              &(struct redaction){ .whole = walk->how->whole },
		              walk->how->whole ? SIZE_MAX : MAX_OUTPUT };
	struct error err;

	if (text.len > inner.limit) {
		put_omitted(walk->out, text);
		return;
	}

	json_auto_t *config = json5_parse_input(text, &err);

	/* There is no telling which part of it is secret. */
	if (!config) {
		put_secret(walk, text);
		return;
	}
	json_append(&json, config);
	walk_value(&inner, buf_slice(&json),
	           &(struct place){ .depth = 1, .config = !walk->how->whole });
	emit_quoted(walk->out, buf_slice(&redacted));
}

/* The params in which OpenClaw's chat methods take what a person typed, selected or attached. */
static bool
carries_chat(struct slice name)
{
	static const char *const names[] = { "message",     "text",      "task",
		                             "titleSource", "question",  "objective",
		                             "preview",     "selection", "attachments" };

	for (size_t i = 0; i < COUNT(names); i++)
		if (slice_is(name, names[i]))
			return true;
	return false;
}

/* One that is written like a marker could equal what another key of its object becomes. */
static void
put_key(const struct walk *walk, struct slice name)
{
	if (name.len > 0 && memchr(name.ptr, '[', name.len) &&
	    (slice_has(name, SLICE(REDACTED_PREFIX)) || slice_has(name, SLICE(OMITTED_PREFIX))))
		put_secret(walk, name);
	else
		put_text(walk, name);
}

static void
walk_member(struct walk *walk, struct slice value, struct place *place)
{
	struct slice name = scan_text(place->key, &walk->redactor->decoded);
	bool raw = place->depth == 1 && slice_is(name, "raw") && scan_type(value) == SCAN_STRING;

	place->secret |= redact_is_secret_name(name);
	/* Their members can have any name, such as DSN. */
	place->secret |= place->config && (slice_is(name, "env") || slice_is(name, "headers"));
	place->chat |=
	    walk->how->chat && walk->redactor->chat_bytes != SIZE_MAX && carries_chat(name);
	put_key(walk, name);
	buf_putc(walk->out, ':');
	if (raw && !place->secret)
		walk_raw(walk, value);
	else
		walk_value(walk, value, place);
}

static bool
walk_children(struct walk *walk, struct slice rest, const struct place *place)
{
	bool object = scan_type(rest) == SCAN_OBJECT;
	bool secret = place->secret && !(object && is_reference(rest));
	struct slice key = NO_SLICE;
	struct slice value;

	buf_putc(walk->out, object ? '{' : '[');
	for (size_t i = 0; object ? scan_member(&rest, &key, &value) : scan_item(&rest, &value);
	     i++) {
		struct place child = { place,  key,         place->depth + 1,
			               secret, place->chat, place->config };

		if (walk->out->len > walk->limit)
			return false;
		if (i > 0)
			buf_putc(walk->out, ',');
		child.secret |= is_listed(walk, &child);
		if (object)
			walk_member(walk, value, &child);
		else
			walk_value(walk, value, &child);
	}
	buf_putc(walk->out, object ? '}' : ']');
	return true;
}

static void
walk_container(struct walk *walk, struct slice value, const struct place *place)
{
	size_t start = walk->out->len;
	bool bulk = !walk->how->whole && value.len > MAX_OUTPUT && place->depth >= BULK_DEPTH;

	if (!bulk && walk->wasted <= MAX_WASTED && walk_children(walk, value, place))
		return;
	walk->wasted += walk->out->len - start;
	buf_truncate(walk->out, start);
	put_omitted(walk->out, value);
}

static void
walk_value(struct walk *walk, struct slice value, const struct place *place)
{
	switch (scan_type(value)) {
	case SCAN_OBJECT:
	case SCAN_ARRAY:
		walk_container(walk, value, place);
		break;
	case SCAN_STRING:
		walk_string(walk, value, place);
		break;
	case SCAN_NUMBER:
		walk_number(walk, value, place);
		break;
	case SCAN_ABSENT:
		buf_puts(walk->out, "null");
		break;
	default:
		buf_add(walk->out, value);
	}
}

static void
shrink(struct buf *scratch)
{
	if (scratch->cap > SCRATCH_KEPT)
		buf_wipe(scratch);
}

void
redact_json(struct redactor *redactor, struct buf *out, struct slice json,
            const struct redaction *how)
{
	static const struct redaction plain = { 0 };
	struct walk walk = { redactor, out, how ? how : &plain, SIZE_MAX };

	redactor_learn(redactor);
	if (!walk.how->whole)
		walk.limit = out->len + MAX_OUTPUT;
	walk_value(&walk, slice_trim(json), &(struct place){ 0 });
	shrink(&redactor->decoded);
	shrink(&redactor->cleaned);
}

void
redact_emit(struct redactor *redactor, struct buf *out, const char *key, struct slice json,
            const struct redaction *how)
{
	if (!json.ptr)
		return;
	emit_key(out, key);
	redact_json(redactor, out, json, how);
}

void
redact_emit_params(struct redactor *redactor, struct buf *out, struct slice json,
                   const struct redaction *how)
{
	if (how->versioned)
		emit_bool(out, "versioned", true);
	redact_emit(redactor, out, "params", json, how);
}

void
redact_emit_text(struct redactor *redactor, struct buf *out, const char *key, struct slice text)
{
	if (!text.ptr)
		return;
	emit_key(out, key);
	redactor_learn(redactor);
	put_text(&(struct walk){ redactor, out, &(struct redaction){ 0 } }, text);
}
