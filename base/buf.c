#include "base/buf.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"

#define HUGE_BYTES ((size_t)4 << 20)

void
buf_free(struct buf *b)
{
	free(b->data);
	*b = (struct buf){ 0 };
}

void
buf_wipe(struct buf *b)
{
	if (b->data)
		explicit_bzero(b->data, b->cap);
	buf_free(b);
}

/* Faulting in a large buffer page by page costs several times what filling it does. */
static void
ask_for_huge_pages(char *data)
{
	size_t lead = (uintptr_t)data % (size_t)getpagesize();

	/* The whole mapping, since realloc cannot move one that has been split. */
	(void)madvise(data - lead, lead + malloc_usable_size(data), MADV_HUGEPAGE);
}

/* Apart, so that what is left of buf_reserve is inlined below. */
static __attribute__((noinline)) void
grow(struct buf *b, size_t n)
{
	if (n > SIZE_MAX / 4 - b->len)
		abort();
	size_t needed = b->len + n + 1;
	size_t doubled = b->cap ? 2 * b->cap : 64;
	b->cap = needed > doubled ? needed : doubled;
	b->data = xreallocarray(b->data, b->cap, 1);
	if (b->cap >= HUGE_BYTES)
		ask_for_huge_pages(b->data);
	b->data[b->len] = '\0';
}

char *
buf_reserve(struct buf *b, size_t n)
{
	if (n >= b->cap - b->len)
		grow(b, n);
	return b->data + b->len;
}

void
buf_grew(struct buf *b, size_t n)
{
	if (n >= b->cap - b->len)
		abort();
	b->len += n;
	b->data[b->len] = '\0';
}

void
buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->data[len] = '\0';
	}
}

void
buf_consume(struct buf *b, size_t n)
{
	if (n >= b->len) {
		buf_truncate(b, 0);
	} else if (n > 0) {
		memmove(b->data, b->data + n, b->len - n);
		buf_truncate(b, b->len - n);
	}
}

void
buf_add(struct buf *b, struct slice bytes)
{
	char *room = buf_reserve(b, bytes.len);

	if (bytes.len > 0)
		memcpy(room, bytes.ptr, bytes.len);
	buf_grew(b, bytes.len);
}

void
buf_puts(struct buf *b, const char *text)
{
	buf_add(b, slice_of(text));
}

void
buf_putc(struct buf *b, char c)
{
	*buf_reserve(b, 1) = c;
	buf_grew(b, 1);
}

void
buf_int(struct buf *b, int64_t value)
{
	char digits[24];
	size_t at = sizeof(digits);
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

	do {
		digits[--at] = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest > 0);
	if (value < 0)
		digits[--at] = '-';
	buf_add(b, slice_at(digits + at, sizeof(digits) - at));
}

void
buf_printf(struct buf *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(b, format, args);
	va_end(args);
}

void
buf_vprintf(struct buf *b, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(NULL, 0, format, again);
	va_end(again);
	if (len < 0)
		abort();
	vsnprintf(buf_reserve(b, len), (size_t)len + 1, format, args);
	buf_grew(b, len);
}

char *
buf_take(struct buf *b)
{
	char *text = b->data ? b->data : xstrdup("");

	*b = (struct buf){ 0 };
	return text;
}
