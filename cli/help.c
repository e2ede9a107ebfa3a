/* --help, from the table of commands. */
#include "base/alloc.h"
#include "cli/commands.h"

#define NAME_WIDTH 26

static void
print_entry(FILE *out, const char *name, const char *summary)
{
	if (strlen(name) > NAME_WIDTH)
		fprintf(out, "  %s\n  %*s  %s\n", name, NAME_WIDTH, "", summary);
	else
		fprintf(out, "  %-*s  %s\n", NAME_WIDTH, name, summary);
}

static void
print_flags(FILE *out, const struct flag *flags)
{
	for (; flags && flags->name; flags++) {
		autofree char *name =
		    xasprintf("--%s%s%s%s", flags->name, flags->value ? " " : "",
		              flags->value ? flags->value : "", flags->repeats ? " ..." : "");
		print_entry(out, name, flags->help);
	}
}

void
help_print(FILE *out, const struct command *command, const char *path)
{
	const struct command *child = command_child(command, 0);

	if (command && command->run)
		fprintf(out, "Usage: %s [FLAGS] %s\n", path,
		        command->operands ? command->operands : "");
	if (child)
		fprintf(out, "Usage: %s COMMAND [FLAGS]\n", path);
	fprintf(
	    out, "\n%s\n",
	    command
	        ? command->summary
	        : "scoped tokens, approvals, a provable log and a jail for an OpenClaw gateway");
	if (child)
		fputs("\nCommands:\n", out);
	for (size_t i = 0; (child = command_child(command, i)); i++) {
		autofree char *name =
		    xasprintf("%s %s", child->name, child->operands ? child->operands : "");
		print_entry(out, name, child->summary);
	}
	fputs("\nFlags:\n", out);
	print_flags(out, command ? command->flags : NULL);
	print_flags(out, common_flags);
	if (command == NULL)
		print_entry(out, "--version", "show the version");
}
