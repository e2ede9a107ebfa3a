/* The core, as the supervisor starts it: with the state folder as its argument. */
#include <string.h>

#include "base/say.h"
#include "daemon/life.h"

enum {
	EXIT_FAILED = 1,
	EXIT_BAD_CONFIG = 2
};

int
main(int argc, char **argv)
{
	struct error err = { .text = "this program is part of `gatelatch serve`; run that" };

	if (argc > 1 && daemon_serve(argv[1], &err))
		return 0;
	daemon_rank_error();
	daemon_say("%s", err.text);
	return strcmp(err.reason, REASON_CONFIG) == 0 ? EXIT_BAD_CONFIG : EXIT_FAILED;
}
