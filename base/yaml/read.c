/* Taking typed values out of a tree of nodes. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml.h"
#include <ctype.h>

#define MAX_NAMES_LISTED 16

static bool
is_empty(const struct node *node)
{
	return node == NULL || node->kind == NODE_NULL;
}

static const char *
name_of(const struct node *node)
{
	return node->key ? node->key : "this";
}

const struct node *
node_get(const struct node *map, const char *key)
{
	for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++) {
		if (strcmp(map->children[i].key, key) == 0)
			return is_empty(&map->children[i]) ? NULL : &map->children[i];
	}
	return NULL;
}

struct error *
node_fill(const struct node *node, struct error *err, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	if (node)
		buf_printf(&text, "%s:%u: ", node->file, node->line);
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return error_fill(err, REASON_CONFIG, 0, "%s", buf_str(&text));
}

bool
node_unknown(const struct node *node, const char *what, const char *word, const char *const *names,
             struct error *err)
{
	struct nearest nearest = { .word = slice_of(word) };
	autobuf struct buf known = { 0 };

	for (size_t i = 0; names[i]; i++) {
		nearest_offer(&nearest, names[i]);
		if (i <= MAX_NAMES_LISTED)
			buf_printf(&known, "%s%s", i ? ", " : "",
			           i < MAX_NAMES_LISTED ? names[i] : "...");
	}
	if (nearest.best)
		return node_error(node, err, "unknown %s \"%s\"; did you mean \"%s\"?", what, word,
		                  nearest.best);
	return node_error(node, err, "unknown %s \"%s\"; use one of: %s", what, word,
	                  buf_str(&known));
}

static int
index_of(const char *word, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (strcmp(word, names[i]) == 0)
			return i;
	}
	return -1;
}

bool
node_map(const struct node *node, const char *const *keys, struct error *err)
{
	if (is_empty(node))
		return true;
	if (node->kind != NODE_MAP)
		return node_error(node, err, "%s must be a map, with a `key: value` on each line",
		                  name_of(node));
	for (size_t i = 0; keys && i < node->count; i++) {
		const struct node *member = &node->children[i];
		if (index_of(member->key, keys) < 0)
			return node_unknown(member, "key", member->key, keys, err);
	}
	return true;
}

bool
node_text(const struct node *node, const char **out, struct error *err)
{
	if (is_empty(node))
		return true;
	if (node->kind != NODE_TEXT)
		return node_error(node, err, "%s must be one value, not a %s", name_of(node),
		                  node->kind == NODE_MAP ? "map; quote text that holds ': '"
		                                         : "list");
	*out = node->text;
	return true;
}

bool
node_bool(const struct node *node, bool *out, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };
	const char *text = NULL;

	if (!node_text(node, &text, err))
		return false;
	for (size_t i = 0; text && i < COUNT(words); i++) {
		if (slice_is_nocase(slice_of(text), words[i])) {
			*out = i % 2;
			return true;
		}
	}
	return !text ||
	       node_error(node, err, "%s must be true or false, not \"%s\"", name_of(node), text);
}

bool
node_int(const struct node *node, int64_t min, int64_t max, int64_t *out, struct error *err)
{
	const char *text = NULL;
	int64_t value;

	if (!node_text(node, &text, err))
		return false;
	if (text == NULL)
		return true;
	if (!scan_int(slice_of(text), &value) || value < min || value > max)
		return node_error(node, err,
		                  "%s must be a whole number from %" PRId64 " to %" PRId64
		                  ", not \"%s\"",
		                  name_of(node), min, max, text);
	*out = value;
	return true;
}

static bool
read_amount(const struct node *node, bool (*parse)(struct slice, int64_t *, struct error *),
            int64_t *out, struct error *err)
{
	const char *text = NULL;

	if (!node_text(node, &text, err))
		return false;
	return !text || parse(slice_of(text), out, err) || node_error(node, err, "%s", err->text);
}

bool
node_duration(const struct node *node, int64_t *ms, struct error *err)
{
	return read_amount(node, duration_parse, ms, err);
}

bool
node_size(const struct node *node, int64_t *bytes, struct error *err)
{
	return read_amount(node, size_parse, bytes, err);
}

bool
node_choice(const struct node *node, const char *const *names, int *index, struct error *err)
{
	const char *text = NULL;

	if (!node_text(node, &text, err))
		return false;
	if (text == NULL)
		return true;
	if (index_of(text, names) < 0)
		return node_unknown(node, "value", text, names, err);
	*index = index_of(text, names);
	return true;
}

size_t
node_count(const struct node *node)
{
	if (is_empty(node))
		return 0;
	return node->kind == NODE_LIST ? node->count : 1;
}

const struct node *
node_item(const struct node *node, size_t index)
{
	return node->kind == NODE_LIST ? &node->children[index] : node;
}

/* "min" as well as "10 min". */
static bool
parse_period(struct slice text, int64_t *ms)
{
	bool bare = text.len > 0 && !isdigit((unsigned char)text.ptr[0]);
	autofree char *whole = xasprintf("%s%.*s", bare ? "1" : "", SLICE_ARG(text));

	return duration_parse(slice_of(whole), ms, NULL) && *ms >= SECOND_MS &&
	       *ms <= RATE_MAX_PERIOD_MS;
}

bool
node_rate(const struct node *node, struct rate *rate, struct error *err)
{
	const char *text = "";
	struct slice number = NO_SLICE;
	uint64_t count = 0;

	if (!node_text(node, &text, err))
		return false;

	struct slice period = slice_of(text);

	*rate = (struct rate){ 0 };
	if (slice_is(period, "unlimited"))
		return true;
	slice_split(&period, '/', &number);
	if (!slice_to_u64(slice_trim(number), &count) || count == 0 || count > RATE_MAX_COUNT ||
	    !parse_period(slice_trim(period), &rate->period_ms))
		return node_error(
		    node, err,
		    "write a rate as 30/min, 5/10s or unlimited: a count from 1, in a time "
		    "from 1s to 24h");
	rate->count = (int64_t)count;
	return true;
}
