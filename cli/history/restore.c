#include "base/when.h"
#include "cli/history/shared.h"

static void
tell(const json_t *result)
{
	const char *id = json_get_str(result, "approval");
	json_t *note, *each;
	size_t i;

	if (json_object_get(result, "diff"))
		print_diff(result, "now", "restored");
	json_array_foreach (json_object_get(result, "resources"), i, each)
		print_diff(each, "now", "restored");
	json_array_foreach (json_object_get(result, "notes"), i, note)
		cli_say("%s", json_string_value(note));
	if (id)
		cli_say("Held as %s. To apply it: gatelatch approvals approve %s", id, id);
}

static bool
name_target(const struct cli *cli, json_t *params, struct error *err)
{
	const char *resource = cli->operands[0];
	const char *agent = cli_value(cli, "agent"), *to = cli_value(cli, "to");
	struct when when;

	if (resource && !agent && !(to && cli->operands[1])) {
		json_object_set_new(params, "resource", json_text(slice_of(resource)));
		return set_version(params, "version", to ?: cli->operands[1], err);
	}
	if (resource || !agent || !to)
		return error_as(err, REASON_USAGE,
		                "name one resource, or all of an agent with both --agent and --to");
	if (!when_parse(slice_of(to), clock_now(), &when, err))
		return error_wrap(err, "--to");
	json_object_set_new(params, "agent", json_text(slice_of(agent)));
	json_object_set_new(params, "to", json_string(clock_format(when.last).text));
	return true;
}

static bool
run(struct cli *cli, struct error *err)
{
	json_auto_t *params = json_pack("{sbsb}", "partial", cli_has(cli, "partial"), "dryRun",
	                                cli_has(cli, "dry-run"));

	if (!name_target(cli, params, err))
		return false;

	json_auto_t *result = call_history(cli, "history.restore", params, err);

	if (result && cli->json)
		cli_print_json(result);
	else if (result)
		tell(result);
	return result != NULL;
}

static const struct flag flags[] = {
	{ "agent", "AGENT", "in place of a resource: its persona, skills, memory and jobs" },
	{ "to", "TIME", "as they were then: 2h, yesterday, a date, or RFC 3339" },
	{ "partial", NULL, "go on without what was not kept" },
	{ "dry-run", NULL, "show the change, and ask for nothing" },
	{ 0 },
};

const struct command restore_command = {
	.name = "restore",
	.operands = "[RESOURCE [VERSION]]",
	.summary = "Ask for an earlier version back; the request is held like any other",
	.flags = flags,
	.run = run,
};
