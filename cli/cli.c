#include "cli/cli.h"

#include <stdio.h>

#include "base/home.h"
#include "base/text.h"

bool
cli_has(const struct cli *cli, const char *flag)
{
	return cli_values(cli, flag) != NULL;
}

const char *
cli_value(const struct cli *cli, const char *flag)
{
	return json_string_value(json_array_get(cli_values(cli, flag), 0));
}

json_t *
cli_values(const struct cli *cli, const char *flag)
{
	return json_object_get(cli->values, flag);
}

bool
cli_connect(const struct cli *cli, struct rpc *rpc, struct error *err)
{
	autofree char *path = home_socket(cli->home, CONTROL_SOCKET);

	return rpc_open(rpc, path, err);
}

static json_t *
call(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *on_item, void *ctx,
     struct error *err)
{
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;

	if (!cli_connect(cli, &rpc, err)) {
		json_decref(params);
		return NULL;
	}
	return rpc_send(&rpc, op, params, err) ? rpc_receive(&rpc, on_item, ctx, err) : NULL;
}

json_t *
cli_call(const struct cli *cli, const char *op, json_t *params, struct error *err)
{
	return call(cli, op, params, NULL, NULL, err);
}

bool
cli_each(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *on_item, void *ctx,
         struct error *err)
{
	json_auto_t *result = call(cli, op, params, on_item, ctx, err);

	return result != NULL;
}

void
cli_show(struct slice lines)
{
	autobuf struct buf shown = { 0 };

	text_show_lines(&shown, lines);
	fputs(buf_str(&shown), stdout);
	fflush(stdout);
}

bool
cli_write(struct slice data, struct error *err)
{
	static int terminal = -1;
	autobuf struct buf shown = { 0 };

	if (terminal < 0)
		terminal = isatty(STDOUT_FILENO);
	if (terminal) {
		text_show_lines(&shown, data);
		data = buf_slice(&shown);
	}
	return data.len == 0 || fwrite(data.ptr, 1, data.len, stdout) == data.len ||
	       error_sys(err, "cannot write the output");
}

bool
cli_write_line(UNUSED void *unused, struct slice line, struct error *err)
{
	return cli_write(line, err) && cli_write(SLICE("\n"), err);
}

void
cli_print_json(const json_t *value)
{
	autobuf struct buf line = { 0 };

	json_append(&line, value);
	buf_putc(&line, '\n');
	cli_write(buf_slice(&line), NULL);
}

void
cli_print(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vprint(stdout, "", format, args);
	va_end(args);
}

void
cli_say(const char *format, ...)
{
	va_list args;

	/* So that both streams keep their order in one pipe. */
	fflush(stdout);
	va_start(args, format);
	text_vprint(stderr, "", format, args);
	va_end(args);
}

void
cli_say_lines(struct slice lines)
{
	for (struct slice line; slice_split(&lines, '\n', &line);)
		if (line.len > 0)
			cli_say("%.*s", SLICE_ARG(line));
}

bool
cli_confirm(const struct cli *cli, const char *question, struct error *err)
{
	char line[64];

	if (cli->yes)
		return true;
	if (cli->json)
		return error_as(err, REASON_USAGE,
		                "--json shows no preview, so add --yes to confirm");
	if (!isatty(STDIN_FILENO))
		return error_as(err, REASON_USAGE,
		                "there is no terminal to ask on; add --yes to confirm");
	fflush(stdout);
	fprintf(stderr, "%s [y/N] ", question);
	struct slice answer = slice_trim(slice_of(fgets(line, sizeof(line), stdin)));
	return slice_is_nocase(answer, "y") || slice_is_nocase(answer, "yes") ||
	       error_set(err, "not confirmed; nothing was done");
}
