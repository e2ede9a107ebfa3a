/*
 * Writing JSON without a tree. Each member brings its comma, unless out is empty or ends in '{';
 * so the same calls write an object's body or add to one. Keys are the program's own, and are
 * not escaped. A NULL or absent value leaves its member out.
 */
#pragma once

#include "base/buf.h"

/* A quoted string. Bad UTF-8 becomes U+FFFD. */
void emit_quoted(struct buf *out, struct slice text);

void emit_key(struct buf *out, const char *key);
void emit_str(struct buf *out, const char *key, const char *text);
void emit_slice(struct buf *out, const char *key, struct slice text);
void emit_int(struct buf *out, const char *key, int64_t value);
void emit_bool(struct buf *out, const char *key, bool value);
void emit_time(struct buf *out, const char *key, int64_t ms);
/* json must be valid. Its line breaks become spaces, so that the result is one line. */
void emit_raw(struct buf *out, const char *key, struct slice json);
