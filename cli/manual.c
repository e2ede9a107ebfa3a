/* The manual page, from the table of commands. */
#include "base/embed.h"
#include "cli/commands.h"

EMBED(page, "packaging/gatelatch.1.in")

#define PLACEHOLDER "@COMMANDS@"

static void
print_text(const char *text)
{
	fputs("\\&", stdout);
	for (; text && *text; text++) {
		if (*text == '\\' || *text == '-')
			putchar('\\');
		putchar(*text == '\\' ? 'e' : *text);
	}
}

static void
print_flags(const struct flag *flag)
{
	for (; flag && flag->name; flag++) {
		fputs(".TP\n\\fB\\-\\-", stdout);
		print_text(flag->name);
		fputs("\\fR \\fI", stdout);
		print_text(flag->value);
		puts("\\fR");
		print_text(flag->help);
		putchar('\n');
	}
}

static void
print_command(const struct command *command, const char *path)
{
	if (command == NULL) {
		puts("Every command takes these flags:");
		print_flags(common_flags);
	} else if (command->run) {
		fputs(".SS \"", stdout);
		print_text(path);
		putchar(' ');
		print_text(command->operands);
		puts("\"");
		print_text(command->summary);
		puts(".");
		print_flags(command->flags);
	}
}

static bool
run(UNUSED struct cli *cli, UNUSED struct error *err)
{
	struct slice rest = slice_trim(page());
	struct slice line;

	while (slice_split(&rest, '\n', &line)) {
		if (slice_is(line, PLACEHOLDER))
			commands_walk(NULL, "gatelatch", print_command);
		else
			printf("%.*s\n", SLICE_ARG(line));
	}
	return true;
}

const struct command manual_command = {
	.name = "manual",
	.summary = "Print the manual page, for `man -l -`",
	.run = run,
};
