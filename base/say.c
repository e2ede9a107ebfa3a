#include "base/say.h"

#include <stdio.h>

#include "base/text.h"

/* journald takes a line's priority from a prefix, which it hides. */
#define RANK_ERROR "<3>"
#define RANK_WARNING "<4>"

static bool
in_journal(void)
{
	return getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO);
}

PRINTF(2, 0)
static void
say(const char *rank, const char *format, va_list args)
{
	autobuf struct buf prefix = { 0 };

	buf_printf(&prefix, "%sgatelatch: ", in_journal() ? rank : "");
	text_vprint(stderr, buf_str(&prefix), format, args);
}

void
daemon_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
}

void
daemon_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(RANK_WARNING, format, args);
	va_end(args);
}

void
daemon_rank_error(void)
{
	if (in_journal())
		fputs(RANK_ERROR, stderr);
}
