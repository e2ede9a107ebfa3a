#include "cli/commands.h"

/* In the order of the help. */
const struct command *const commands[] = {
	NULL,
};

const struct flag common_flags[] = {
	{ "home", "DIR", "the state folder; else $GATELATCH_HOME, else XDG's" },
	{ "json", NULL, "print JSON, one object a line" },
	{ "yes", NULL, "confirm without asking" },
	{ "help", NULL, "show this help" },
	{ 0 },
};

const struct command *
command_child(const struct command *parent, size_t index)
{
	if (parent == NULL)
		return commands[index];
	if (parent->subcommands == NULL || parent->subcommands[index].name == NULL)
		return NULL;
	return &parent->subcommands[index];
}
