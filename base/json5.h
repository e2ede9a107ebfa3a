/* JSON5, the format of OpenClaw's config: its values, and where each one sits in the text. */
#pragma once

#include "base/json.h"

#define JSON5_MAX_DEPTH 64

/*
 * A new reference to the value. Refuses what two parsers might read differently: duplicate keys,
 * a NUL in a key, bad UTF-8, lone surrogates, and unquoted keys in the rarer scripts. Numbers that
 * JSON lacks become the strings "Infinity", "-Infinity" and "NaN". Errors give line and column.
 */
MUST_USE json_t *json5_parse(struct slice text, struct error *err);
/* The same for what a client or an agent wrote, with json_parse_input's limit. */
MUST_USE json_t *json5_parse_input(struct slice text, struct error *err);

/* A member of an object, or an item of an array, as offsets into the text. */
struct json5_span {
	size_t start; /* of its key; for an item, the same as value */
	size_t value;
	size_t end;   /* just past its value */
	size_t comma; /* of the comma after it, or 0 */
};

/* The rest walk text that json5_parse has accepted. */

/* The first offset from at that is neither space nor comment. From 0, that is the root value. */
size_t json5_skip(struct slice text, size_t at);

/*
 * Steps *cursor, which starts just past an opening bracket, and stops on the closing one. key is
 * NULL for an array; for an object it is overwritten with the member's decoded key.
 */
bool json5_next(struct slice text, size_t *cursor, struct buf *key, struct json5_span *span);
