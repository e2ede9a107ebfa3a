/*
 * Parsing JSON that a client or an agent wrote. The three bytes of "{}," take over 200 in a tree,
 * so a limit on the text's size is no limit on memory.
 */
#pragma once

#include "base/json.h"

#define JSON_INPUT_VALUES 65536

/* json_parse, but refuses text with more than JSON_INPUT_VALUES values before it builds any. */
MUST_USE json_t *json_parse_input(struct slice text, struct error *err);
