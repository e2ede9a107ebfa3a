/* Shell completions, from the table of commands. */
#include "cli/commands.h"

/* Follows the words typed so far down the table, then offers what is there. */
static const char bash_driver[] =
    "_gatelatch() {\n"
    "\tlocal at=gatelatch word\n"
    "\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "\t\t[ \"$word\" != -- ] || return 0\n"
    "\t\tif _gatelatch_words \"$at $word\" >/dev/null; then at=\"$at $word\"; fi\n"
    "\tdone\n"
    "\tword=${COMP_WORDS[COMP_CWORD]}\n"
    "\tCOMPREPLY=($(compgen -W \"$(_gatelatch_words \"$at\" \"${word:0:1}\")\" -- \"$word\"))\n"
    "}\n"
    "complete -o default -F _gatelatch gatelatch\n";

static void
print_flag_names(const struct flag *flags)
{
	for (; flags && flags->name; flags++)
		printf(" --%s", flags->name);
}

static void
print_bash_case(const struct command *command, const char *path)
{
	const struct command *child;

	printf("\t'%s') if [ \"${2-}\" = - ]; then printf '%%s\\n'", path);
	print_flag_names(command ? command->flags : NULL);
	print_flag_names(common_flags);
	fputs("; else echo", stdout);
	for (size_t i = 0; (child = command_child(command, i)); i++)
		printf(" %s", child->name);
	puts("; fi ;;");
}

static void
print_fish_line(const char *path, const char *option, const char *name, const char *help)
{
	struct slice rest = slice_of(path);
	struct slice word;

	fputs("complete -c gatelatch", stdout);
	slice_split(&rest, ' ', &word);
	if (rest.ptr == NULL && strcmp(option, "-f -a") == 0)
		fputs(" -n __fish_use_subcommand", stdout);
	while (slice_split(&rest, ' ', &word))
		printf(" -n '__fish_seen_subcommand_from %.*s'", SLICE_ARG(word));
	printf(" %s %s -d '", option, name);
	for (; *help; help++)
		printf(*help == '\'' || *help == '\\' ? "\\%c" : "%c", *help);
	puts("'");
}

static void
print_fish(const struct command *command, const char *path)
{
	const struct flag *flag = command ? command->flags : common_flags;
	const struct command *child;

	for (; flag && flag->name; flag++)
		print_fish_line(path, flag->value ? "-r -l" : "-l", flag->name, flag->help);
	for (size_t i = 0; (child = command_child(command, i)); i++)
		print_fish_line(path, "-f -a", child->name, child->summary);
}

static bool
run(struct cli *cli, struct error *err)
{
	const char *shell = cli->operands[0];

	if (strcmp(shell, "fish") == 0) {
		commands_walk(NULL, "gatelatch", print_fish);
		return true;
	}
	if (strcmp(shell, "zsh") == 0)
		puts("#compdef gatelatch\nautoload -U +X bashcompinit && bashcompinit");
	else if (strcmp(shell, "bash") != 0)
		return error_as(err, REASON_USAGE, "unknown shell %s; use bash, zsh or fish",
		                shell);
	puts("_gatelatch_words() {\n\tcase $1 in");
	commands_walk(NULL, "gatelatch", print_bash_case);
	puts("\t*) return 1 ;;\n\tesac\n}");
	fputs(bash_driver, stdout);
	return true;
}

const struct command completions_command = {
	.name = "completions",
	.operands = "SHELL",
	.summary = "Print completions for bash, zsh or fish",
	.run = run,
};
