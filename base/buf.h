/* A growing byte buffer. Zeroed, it is empty; once added to, its data is NUL-terminated. */
#pragma once

#include <stdarg.h>

#include "base/slice.h"

struct buf {
	char *data;
	size_t len;
	size_t cap;
};

#define autobuf CLEANUP(buf_free)

void buf_free(struct buf *b);
/* buf_free for a secret. Reserve its room first: growing may leave a copy behind. */
void buf_wipe(struct buf *b);

/* Room for n more bytes, to be filled and then claimed with buf_grew. */
char *buf_reserve(struct buf *b, size_t n);
void buf_grew(struct buf *b, size_t n);
void buf_truncate(struct buf *b, size_t len);
void buf_consume(struct buf *b, size_t n);

void buf_add(struct buf *b, struct slice bytes);
void buf_puts(struct buf *b, const char *text);
void buf_putc(struct buf *b, char c);
void buf_int(struct buf *b, int64_t value);
void buf_printf(struct buf *b, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *b, const char *format, va_list args) PRINTF(2, 0);

/* Hands the text, never NULL, to the caller to free, and leaves b empty. */
MUST_USE char *buf_take(struct buf *b);

static inline const char *
buf_str(const struct buf *b)
{
	return b->data ? b->data : "";
}

static inline struct slice
buf_slice(const struct buf *b)
{
	return slice_at(buf_str(b), b->len);
}
