#include "base/alloc.h"
#include "cli/history/shared.h"
#include "cli/table.h"

static void
add_row(struct table *table, const json_t *version)
{
	autofree char *number = xasprintf("%d", (int)json_get_int(version, "version", 0));
	autobuf struct buf remarks = { 0 };

	buf_puts(&remarks, json_get_str(version, "name") ?: "");
	if (json_is_true(json_object_get(version, "deleted")))
		buf_puts(&remarks, remarks.len ? ", deleted" : "deleted");
	if (json_is_true(json_object_get(version, "drifted")))
		buf_puts(&remarks, remarks.len ? ", DRIFTED" : "DRIFTED");
	table_add(table, json_get_str(version, "resource"));
	table_add(table, number);
	table_add(table, json_get_str(version, "time"));
	table_add(table, json_get_str(version, "origin"));
	table_add(table, json_get_str(version, "subject") ?: json_get_str(version, "user"));
	table_add(table, json_get_str(version, "approval"));
	table_add(table, json_get_str(version, "approver"));
	table_add(table, buf_str(&remarks));
}

static void
print_versions(const struct cli *cli, const json_t *versions)
{
	CLEANUP(table_free)
	struct table table =
	    TABLE("RESOURCE", "VERSION", "TIME", "ORIGIN", "BY", "APPROVAL", "APPROVER", "NOTE");
	json_t *version;
	size_t i;

	json_array_foreach (versions, i, version) {
		if (cli->json)
			cli_print_json(version);
		else
			add_row(&table, version);
	}
	if (!cli->json)
		table_print(&table);
}

static void
print_content(const struct cli *cli, const json_t *version)
{
	struct slice text = json_slice(json_object_get(version, "text"));

	if (cli->json)
		cli_print_json(version);
	else if (json_is_null(json_object_get(version, "content")))
		cli_say("%s did not exist then.", json_get_str(version, "resource"));
	else
		cli_write(text, NULL);
}

static bool
run(struct cli *cli, struct error *err)
{
	const char *resource = cli->operands[0], *version = resource ? cli->operands[1] : NULL;
	json_auto_t *params =
	    json_pack("{so*}", "resource", resource ? json_text(slice_of(resource)) : NULL);

	if (!set_version(params, "version", version, err))
		return false;

	json_auto_t *result =
	    call_history(cli, version ? "history.get" : "history.list", params, err);

	if (result && version)
		print_content(cli, result);
	else if (result)
		print_versions(cli, json_object_get(result, "versions"));
	return result != NULL;
}

const struct command history_command = {
	.name = "history",
	.operands = "[RESOURCE [VERSION]]",
	.summary = "List the versions of the persona, jobs and config, or print one",
	.run = run,
};
