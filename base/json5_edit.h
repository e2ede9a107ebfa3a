/* Changing a JSON5 file as its author would: comments, order and layout stay. */
#pragma once

#include "base/json5.h"

/*
 * Appends text, rewritten so that it reads as wanted. Only what differs is touched, and what is new
 * follows the file's own indentation and line ends. Plain JSON stays plain JSON.
 */
MUST_USE bool json5_edit(struct buf *out, struct slice text, const json_t *wanted,
                         struct error *err);
