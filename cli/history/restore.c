#include "cli/history/shared.h"

static void
tell(const json_t *result)
{
	const char *id = json_get_str(result, "approval");
	json_t *note;
	size_t i;

	print_diff(result, "now", "restored");
	json_array_foreach (json_object_get(result, "notes"), i, note)
		cli_say("%s", json_string_value(note));
	if (id)
		cli_say("Held as %s. To apply it: gatelatch approvals approve %s", id, id);
}

static bool
run(struct cli *cli, struct error *err)
{
	json_auto_t *params =
	    json_pack("{sosbsb}", "resource", json_text(slice_of(cli->operands[0])), "partial",
	              cli_has(cli, "partial"), "dryRun", cli_has(cli, "dry-run"));

	if (!set_version(params, "version", cli->operands[1], err))
		return false;

	json_auto_t *result = call_history(cli, "history.restore", params, err);

	if (result && cli->json)
		cli_print_json(result);
	else if (result)
		tell(result);
	return result != NULL;
}

static const struct flag flags[] = {
	{ "partial", NULL, "go on without the secrets that were not kept" },
	{ "dry-run", NULL, "show the change, and ask for nothing" },
	{ 0 },
};

const struct command restore_command = {
	.name = "restore",
	.operands = "RESOURCE [VERSION]",
	.summary = "Ask for an earlier version back; the request is held like any other",
	.flags = flags,
	.run = run,
};
