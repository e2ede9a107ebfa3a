/* What the launcher and the probes share: from a verb and its flags to an exit status. */
#pragma once

#include "jail/options.h"

#define EXIT_USAGE 2

struct action {
	const char *name;
	const char *operands;
	const char *summary;
	enum verb verb;
	int trouble; /* the exit status when it cannot start */
	bool (*run)(struct options *options, struct jail_policy *policy, int *status,
	            struct error *err);
};

/* Takes main's arguments, of which argv[1] is the action's name. Returns the exit status. */
int action_perform(const struct action *action, int argc, char **argv);
/* A line on stderr, made safe for a terminal. */
void action_say(const char *format, ...) PRINTF(1, 2);
