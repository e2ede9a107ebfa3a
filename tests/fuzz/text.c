/* JSON, JSON5, redaction, and what people type. */
#include "base/text.h"
#include "approvals/diff.h"
#include "audit/redact.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/json5_edit.h"
#include "base/json_input.h"
#include "base/scan.h"
#include "base/units.h"
#include "base/when.h"
#include "config/dotenv.h"
#include "tests/fuzz/fuzz.h"

#define KNOWN_SECRET "hunter2hunter2"

/* Holds the walk of value against jansson's tree. Without one, it must only stay in bounds. */
static void
walk(struct slice value, const json_t *tree, int depth)
{
	autobuf struct buf text = { 0 };
	struct slice cursor = value, key, member;
	size_t count = 0;
	int64_t number;

	if (scan_string(value, &text))
		assert(!tree || slice_eq(buf_slice(&text), json_slice(tree)));
	if (scan_int(value, &number))
		assert(!tree || (json_is_integer(tree) && json_integer_value(tree) == number));
	if (depth > SCAN_MAX_DEPTH)
		return;
	while (scan_type(value) == SCAN_ARRAY && scan_item(&cursor, &member))
		walk(member, json_array_get(tree, count++), depth + 1);
	while (scan_type(value) == SCAN_OBJECT && scan_member(&cursor, &key, &member)) {
		buf_truncate(&text, 0);
		scan_string(key, &text);

		const json_t *same = json_object_getn(tree, buf_str(&text), text.len);

		assert(!tree || (same && scan_get(value, buf_str(&text)).ptr == member.ptr));
		walk(member, same, depth + 1);
		count++;
	}
	assert(!tree || count == json_array_size(tree) + json_object_size(tree));
}

static void
fuzz_json(struct slice input)
{
	static const char *const names[] = { "type", "id", "method", "params", NULL };
	struct slice picked[COUNT(names)];
	json_error_t why;
	struct error err;
	bool valid = scan_check(input, &err);
	json_auto_t *tree = json_loadb(
	    input.ptr, input.len, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &why);

	json_auto_t *bounded = json_parse_input(input, &err);

	assert(!tree || input.len >= JSON_INPUT_VALUES || json_equal(tree, bounded));
	/* Two limits of jansson's own. */
	assert(!valid || tree || json_error_code(&why) == json_error_numeric_overflow ||
	       json_error_code(&why) == json_error_null_byte_in_key);
	walk(valid ? slice_trim(input) : input, valid ? tree : NULL, 0);
	if (!scan_pick(input, names, picked, &err))
		return;
	assert(valid);
	for (size_t i = 0; names[i]; i++)
		assert(slice_eq(picked[i], scan_get(slice_trim(input), names[i])));
}

/* The first line is a value to edit the rest into. */
static void
fuzz_json5(struct slice input)
{
	autobuf struct buf edited = { 0 };
	struct error err;
	json_auto_t *wanted = json5_parse(take_line(&input), &err);
	json_auto_t *value = json5_parse(input, &err);

	if (!wanted || !value || !json5_edit(&edited, input, wanted, &err))
		return;

	json_auto_t *reread = json5_parse(buf_slice(&edited), &err);

	assert(json_equal(reread, wanted));
}

static void
fuzz_redact(struct slice input)
{
	static struct redactor *redactor;
	autobuf struct buf out = { 0 };

	if (!redactor)
		redactor_know(redactor = fuzz_redactor(), SLICE(KNOWN_SECRET));
	redact_text(redactor, &out, input);
	assert(!slice_has(buf_slice(&out), SLICE(KNOWN_SECRET)));

	for (size_t way = 0; way < 4 && is_json(input); way++) {
		buf_truncate(&out, 0);
		redactor_keep_chat(redactor, input.len % 16);
		redact_json(redactor, &out, slice_trim(input),
		            &(struct redaction){ "a.* b", way & 1, way & 2 });
		assert(!slice_has(buf_slice(&out), SLICE(KNOWN_SECRET)));
		assert(!slice_has(buf_slice(&out), SLICE("\n")));
		assert(is_json(buf_slice(&out)));
	}
}

static void
check_spelling(struct slice text, bool (*decode)(struct buf *, struct slice),
               void (*encode)(struct buf *, struct slice))
{
	autobuf struct buf bytes = { 0 };
	autobuf struct buf again = { 0 };

	if (!decode(&bytes, text))
		return;
	encode(&again, buf_slice(&bytes));
	assert(slice_eq(buf_slice(&again), text));
}

static void
fuzz_words(struct slice input)
{
	autobuf struct buf shown = { 0 };
	autobuf struct buf quoted = { 0 };
	struct error err;
	struct when when;
	int64_t number;

	if (duration_parse(input, &number, &err))
		assert(number >= 0 && duration_format(number).text[0]);
	if (size_parse(input, &number, &err))
		assert(number >= 0);
	if (clock_parse(input, &number))
		assert(clock_format(number).text[0]);
	if (when_parse(input, 20000 * DAY_MS, &when, &err))
		assert(when.first <= when.last);
	json_decref(dotenv_parse(input));
	check_spelling(input, hex_decode, hex_encode);
	check_spelling(input, base64_decode, base64_encode);
	check_spelling(input, base64url_decode, base64url_encode);
	text_show_lines(&shown, input);
	assert(is_inert(buf_slice(&shown)));
	emit_quoted(&quoted, input);
	assert(is_json(buf_slice(&quoted)));
}

static void
fuzz_diff(struct slice input)
{
	struct slice before = slice_head(input, input.len / 2);
	struct slice after = slice_skip(input, before.len);
	autobuf struct buf diff = { 0 };

	diff_unified(&diff, before, after);
	assert((diff.len == 0) == slice_eq(before, after));
}

const struct target text_targets[] = {
	{ "json", fuzz_json },   { "json5", fuzz_json5 }, { "redact", fuzz_redact },
	{ "words", fuzz_words }, { "diff", fuzz_diff },   { 0 },
};
