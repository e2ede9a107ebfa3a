/* gatelatch jail: lists and stops jails, and hands the rest over to the launcher. */
#include "jail/jail.h"
#include "base/alloc.h"
#include "base/home.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/table.h"

#define COMMAND_WIDTH 60

static bool
hand_over(struct cli *cli, const char *verb, struct error *err)
{
	autofree char *program = home_installed("bin/gatelatch-jail", err);
	size_t count = 0;
	size_t at = 0;

	while (cli->operands[count])
		count++;
	autofree const char **words = xcalloc(count + 6, sizeof(*words));

	words[at++] = "gatelatch-jail";
	words[at++] = verb;
	if (cli->home) {
		words[at++] = "--home";
		words[at++] = cli->home;
	}
	if (cli->json)
		words[at++] = "--json";
	for (size_t i = 0; i < count; i++)
		words[at++] = cli->operands[i];
	if (program) {
		execv(program, (char *const *)words);
		error_sys(err, "cannot run %s", program);
	}
	cli_say("gatelatch: %s", err->text);
	cli->status = JAIL_NOT_MADE;
	return true;
}

static bool
run(struct cli *cli, struct error *err)
{
	return hand_over(cli, "run", err);
}

static bool
hold(struct cli *cli, struct error *err)
{
	return hand_over(cli, "hold", err);
}

static bool
probe(struct cli *cli, struct error *err)
{
	return hand_over(cli, "probe", err);
}

static void
add_command(struct table *table, const json_t *jail)
{
	autobuf struct buf text = { 0 };
	size_t i;
	json_t *word;

	if (json_get_str(jail, "holds"))
		buf_printf(&text, "(%s as %s)",
		           json_object_get(jail, "released") ? "idle, held" : "held",
		           json_get_str(jail, "holds"));
	json_array_foreach (json_object_get(jail, "command"), i, word) {
		buf_puts(&text, i ? " " : "");
		buf_add(&text, json_slice(word));
	}
	if (text.len > COMMAND_WIDTH) {
		size_t len = COMMAND_WIDTH;

		while (len > 0 && ((unsigned char)text.data[len] & 0xc0) == 0x80)
			len--;
		buf_truncate(&text, len);
		buf_puts(&text, "...");
	}
	table_add(table, buf_str(&text));
}

static void
print_jails(const json_t *jails)
{
	CLEANUP(table_free)
	struct table table = TABLE("ID", "AGE", "USER", "AGENT", "POLICY", "COMMAND");
	size_t i;
	json_t *jail;

	json_array_foreach (jails, i, jail) {
		int64_t age = json_get_int(jail, "ageMs", 0);

		table_add(&table, json_get_str(jail, "id"));
		table_add(&table, duration_format(age - age % SECOND_MS).text);
		table_add(&table, json_get_str(jail, "user"));
		table_add(&table, json_get_str(jail, "agent"));
		table_add(&table, json_get_str(jail, "policy"));
		add_command(&table, jail);
	}
	table_print(&table);
}

static bool
list(struct cli *cli, struct error *err)
{
	json_auto_t *result = cli_call(cli, "jail.list", NULL, err);
	json_t *jails = json_object_get(result, "jails");

	if (!result)
		return false;
	if (cli->json)
		for (size_t i = 0; i < json_array_size(jails); i++)
			cli_print_json(json_array_get(jails, i));
	else if (json_array_size(jails) == 0)
		cli_say("No jail is running.");
	else
		print_jails(jails);
	return true;
}

static bool
stop(struct cli *cli, struct error *err)
{
	const char *id = cli->operands[0];

	if (!id == !cli_has(cli, "all"))
		return error_as(err, REASON_USAGE, "give a jail's id, or --all");
	json_t *params = id ? json_pack("{s:o}", "id", json_text(slice_of(id)))
	                    : json_pack("{s:b}", "all", true);
	json_auto_t *result = cli_call(cli, "jail.stop", params, err);
	const json_t *stopped = json_object_get(result, "jails");

	if (!result)
		return false;
	if (cli->json)
		cli_print_json(result);
	else if (json_array_size(stopped) == 0)
		cli_say("No jail is running.");
	else
		for (size_t i = 0; i < json_array_size(stopped); i++)
			cli_say("Stopped jail %s.", json_string_value(json_array_get(stopped, i)));
	if (!cli->json && json_get_str(result, "joins"))
		cli_say("What it detached runs on in the held jail %s. To end that too, stop the "
		        "holder, "
		        "which `gatelatch jail list` shows.",
		        json_get_str(result, "joins"));
	return true;
}

static const struct flag stop_flags[] = {
	{ "all", NULL, "end every jail that is running" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ "run", "[FLAGS] -- COMMAND ...", "Run a command in a jail", .run = run,
	  .verbatim = true },
	{ "hold", "NAME [FLAGS]", "Keep a jail open for `run --join`", .run = hold,
	  .verbatim = true },
	{ "list", NULL, "List the running jails", .run = list },
	{ "stop", "[ID]", "End a jail and all in it, or one command of a held jail", stop_flags,
	  .run = stop },
	{ "probe", "[FLAGS]", "Test this host's jails against a policy", .run = probe,
	  .verbatim = true },
	{ 0 },
};

const struct command jail_command = {
	.name = "jail",
	.summary = "Run commands in jails, and list and stop them",
	.subcommands = subcommands,
};
