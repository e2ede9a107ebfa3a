#include "cli/approvals/show.h"

#include <sys/ioctl.h>

#define MIN_COLUMNS 40

void
approval_print(FILE *to, const json_t *approval)
{
	const char *term = getenv("TERM");
	autobuf struct buf text = { 0 };
	struct screen screen = { &text };
	struct winsize size = { 0 };

	if (ioctl(fileno(to), TIOCGWINSZ, &size) == 0) {
		screen.colour = !getenv("NO_COLOR") && term && strcmp(term, "dumb") != 0;
		screen.columns = size.ws_col >= MIN_COLUMNS ? size.ws_col : 0;
	}
	approval_show(&screen, approval);
	/* Padding must not be able to push the warnings out of sight. */
	if (size.ws_row > 0 && screen.lines + 2 > size.ws_row) {
		buf_printf(&text, "\nThat was %zu lines; scroll up to read them all.\n",
		           screen.lines);
		approval_show_gist(&screen, approval);
	}
	fputs(buf_str(&text), to);
	fflush(to);
}
