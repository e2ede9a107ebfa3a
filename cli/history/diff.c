#include "base/alloc.h"
#include "cli/history/shared.h"

static char *
label(const json_t *version)
{
	const char *by = json_get_str(version, "subject") ?: json_get_str(version, "user");

	if (json_object_get(version, "unknown"))
		return xstrdup("before its history starts");
	if (!json_get_str(version, "time"))
		return xstrdup(json_get_str(version, "version") ?: "before it existed");
	return xasprintf("version %d, %s, %s%s%s", (int)json_get_int(version, "version", 0),
	                 json_get_str(version, "time"), json_get_str(version, "origin"),
	                 by ? ", by " : "", by ?: "");
}

static bool
run(struct cli *cli, struct error *err)
{
	json_auto_t *params = json_pack("{so}", "resource", json_text(slice_of(cli->operands[0])));
	const char *from = cli->operands[1], *to = from ? cli->operands[2] : NULL;

	if (!set_version(params, "from", from, err) || !set_version(params, "to", to, err))
		return false;

	json_auto_t *result = call_history(cli, "history.diff", params, err);

	if (!result)
		return false;

	autofree char *old = label(json_object_get(result, "from"));
	autofree char *new = label(json_object_get(result, "to"));

	if (cli->json)
		cli_print_json(result);
	else if (json_string_length(json_object_get(result, "diff")) > 0)
		print_diff(result, old, new);
	else
		cli_say("They are the same.");
	return true;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "RESOURCE [FROM [TO]]",
	.summary = "Show the last change to a resource, or compare two versions or times",
	.run = run,
};
