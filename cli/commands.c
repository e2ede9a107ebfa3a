#include "cli/commands.h"

#include "base/alloc.h"

extern const struct command completions_command;
extern const struct command manual_command;
extern const struct command init_command;
extern const struct command serve_command;
extern const struct command harden_command;
extern const struct command gateway_command;
extern const struct command doctor_command;
extern const struct command upstream_command;
extern const struct command token_command;
extern const struct command exec_command;
extern const struct command ui_command;
extern const struct command lockdown_command;
extern const struct command approvals_command;
extern const struct command approvers_command;
extern const struct command telegram_command;
extern const struct command console_command;
extern const struct command audit_command;
extern const struct command policy_command;
extern const struct command history_command;
extern const struct command diff_command;
extern const struct command restore_command;
extern const struct command drift_command;
extern const struct command jail_command;

/* In the order of the help. */
/* clang-format off */
static const struct command *const commands[] = {
	&init_command,
	&serve_command,
	&harden_command,
	&gateway_command,
	&doctor_command,
	&upstream_command,
	&token_command,
	&exec_command,
	&ui_command,
	&lockdown_command,
	&approvals_command,
	&approvers_command,
	&telegram_command,
	&console_command,
	&audit_command,
	&policy_command,
	&history_command,
	&diff_command,
	&restore_command,
	&drift_command,
	&jail_command,
	&completions_command,
	&manual_command,
	NULL,
};
/* clang-format on */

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

void
commands_walk(const struct command *command, const char *path,
              void (*visit)(const struct command *command, const char *path))
{
	const struct command *child;

	visit(command, path);
	for (size_t i = 0; (child = command_child(command, i)); i++) {
		autofree char *below = xasprintf("%s %s", path, child->name);
		commands_walk(child, below, visit);
	}
}
