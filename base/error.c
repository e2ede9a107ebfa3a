#include "base/error.h"

#include <stdio.h>

#include "base/buf.h"

/* Text that is too long loses its middle, since the cause leads and the cure comes last. */
static void
set_text(struct error *err, struct slice text)
{
	size_t half = sizeof(err->text) / 2 - 4;

	if (text.len < sizeof(err->text)) {
		snprintf(err->text, sizeof(err->text), "%.*s", SLICE_ARG(text));
		return;
	}
	struct slice head = slice_head(text, half);
	struct slice tail = slice_skip(text, text.len - half);
	snprintf(err->text, sizeof(err->text), "%.*s ... %.*s", SLICE_ARG(head), SLICE_ARG(tail));
}

struct error *
error_fill(struct error *err, const char *reason, int errnum, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	char word[sizeof(err->reason)];
	char detail[128];
	va_list args;

	if (err == NULL)
		return NULL;
	/* The arguments may point into err itself. */
	snprintf(word, sizeof(word), "%s", reason ? reason : "");
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	if (errnum != 0)
		buf_printf(&text, ": %s", strerror_r(errnum, detail, sizeof(detail)));
	err->errnum = errnum;
	err->retry_ms = 0;
	memcpy(err->reason, word, sizeof(word));
	set_text(err, buf_slice(&text));
	return err;
}

struct error *
error_prefix(struct error *err, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	if (err == NULL)
		return NULL;
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	buf_printf(&text, ": %s", err->text);
	set_text(err, buf_slice(&text));
	return err;
}
