/* From the program's arguments to a command, its flags and its operands. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/commands.h"

struct parser {
	struct invocation *call;
	char **next;
	size_t count; /* of operands */
	struct error *err;
};

static bool
unknown(const struct parser *p, const char *what, const char *dashes, const struct nearest *nearest)
{
	if (nearest->best)
		return error_as(p->err, REASON_USAGE, "unknown %s %s%.*s; did you mean %s%s?", what,
		                dashes, SLICE_ARG(nearest->word), dashes, nearest->best);
	return error_as(p->err, REASON_USAGE, "unknown %s %s%.*s; see `%s --help`", what, dashes,
	                SLICE_ARG(nearest->word), buf_str(&p->call->path));
}

static const struct flag *
find_flag(const struct flag *flags, struct nearest *nearest)
{
	for (; flags && flags->name; flags++) {
		if (slice_is(nearest->word, flags->name))
			return flags;
		nearest_offer(nearest, flags->name);
	}
	return NULL;
}

static bool
store_flag(struct parser *p, const struct flag *flag, const char *value)
{
	json_t *all = p->call->cli.values;

	if (json_object_get(all, flag->name) == NULL)
		json_object_set_new(all, flag->name, json_array());
	else if (flag->value && !flag->repeats)
		return error_as(p->err, REASON_USAGE, "--%s is given twice; keep one", flag->name);
	if (json_array_append_new(json_object_get(all, flag->name), json_string(value)) != 0)
		return error_as(p->err, REASON_USAGE, "the value of --%s is not UTF-8", flag->name);
	return true;
}

static bool
take_flag(struct parser *p, const char *word)
{
	const struct command *command = p->call->command;
	struct slice value = slice_skip(slice_of(word), 2);
	struct nearest name = { 0 };

	slice_split(&value, '=', &name.word);
	const struct flag *flag = find_flag(command ? command->flags : NULL, &name);
	if (flag == NULL && (flag = find_flag(common_flags, &name)) == NULL)
		return unknown(p, "flag", "--", &name);
	if (flag->value == NULL && value.ptr)
		return error_as(p->err, REASON_USAGE, "--%s takes no value", flag->name);
	if (flag->value == NULL || value.ptr)
		return store_flag(p, flag, value.ptr ? value.ptr : "");
	if (*p->next == NULL)
		return error_as(p->err, REASON_USAGE, "--%s needs a value: --%s %s", flag->name,
		                flag->name, flag->value);
	return store_flag(p, flag, *p->next++);
}

static void
take_rest(struct parser *p)
{
	while (*p->next)
		p->call->cli.operands[p->count++] = *p->next++;
}

static bool
take_word(struct parser *p, char *word)
{
	struct invocation *call = p->call;
	struct nearest name = { .word = slice_of(word) };
	const struct command *child;

	for (size_t i = 0; p->count == 0 && (child = command_child(call->command, i)); i++) {
		if (strcmp(word, child->name) == 0) {
			call->command = child;
			buf_printf(&call->path, " %s", word);
			if (child->verbatim)
				take_rest(p);
			return true;
		}
		nearest_offer(&name, child->name);
	}
	if (call->command && call->command->run) {
		call->cli.operands[p->count++] = word;
		/* What follows another program's name is its own, with or without "--". */
		if (slice_starts(slice_of(call->command->operands), "--"))
			take_rest(p);
		return true;
	}
	if (strcmp(word, "help") != 0)
		return unknown(p, "command", "", &name);
	call->help = true;
	return true;
}

static bool
count_operands(const struct parser *p)
{
	const char *shape = p->call->command->operands;
	struct slice rest = slice_of(shape);
	struct slice word;
	size_t least = 0;
	size_t most = 0;
	bool optional = false;

	while (slice_split(&rest, ' ', &word)) {
		optional |= slice_starts(word, "[");
		if (word.len > 0 && !slice_is(word, "--") && !slice_starts(word, "...")) {
			least += !optional;
			most++;
		}
	}
	if (p->count >= least && (p->count <= most || (shape && strstr(shape, "..."))))
		return true;
	return error_as(p->err, REASON_USAGE, "too %s arguments; the usage is `%s%s%s`",
	                p->count < least ? "few" : "many", buf_str(&p->call->path),
	                shape ? " " : "", shape ? shape : "");
}

bool
invocation_parse(struct invocation *call, int argc, char **argv, struct error *err)
{
	struct parser p = { .call = call, .next = argv + (argc > 0), .err = err };
	struct cli *cli = &call->cli;

	buf_puts(&call->path, "gatelatch");
	cli->values = json_object();
	cli->operands = xcalloc(argc + 1, sizeof(char *));
	while (*p.next) {
		char *word = *p.next++;

		if (strcmp(word, "--") == 0)
			take_rest(&p);
		else if (strcmp(word, "-h") == 0)
			call->help = true;
		else if (strcmp(word, "--version") == 0 && call->command == NULL)
			call->version = true;
		else if (word[0] == '-' && isalpha((unsigned char)word[1]))
			return error_as(err, REASON_USAGE, "unknown flag %s; see `%s --help`", word,
			                buf_str(&call->path));
		else if (!(strncmp(word, "--", 2) == 0 ? take_flag(&p, word) : take_word(&p, word)))
			return false;
	}
	cli->home = cli_value(cli, "home");
	cli->json = cli_has(cli, "json");
	cli->yes = cli_has(cli, "yes");
	call->help |= cli_has(cli, "help");
	if (call->help || !call->command || !call->command->run || call->command->verbatim)
		return true;
	return count_operands(&p);
}

void
invocation_free(struct invocation *call)
{
	buf_free(&call->path);
	json_decref(call->cli.values);
	free(call->cli.operands);
}
