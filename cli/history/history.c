#include "base/alloc.h"
#include "cli/history/shared.h"
#include "cli/table.h"

/* So many versions at a time, so that no number of them weighs on the daemon. */
#define PAGE 2000

static void
remark(struct buf *remarks, const char *words, const char *value)
{
	if (value)
		buf_printf(remarks, "%s%s%s", remarks->len ? ", " : "", words, value);
}

static void
add_row(struct table *table, const json_t *version)
{
	autofree char *number = xasprintf("%d", (int)json_get_int(version, "version", 0));
	autobuf struct buf remarks = { 0 };

	remark(&remarks, "", json_get_str(version, "name"));
	remark(&remarks, "deleted", json_is_true(json_object_get(version, "deleted")) ? "" : NULL);
	remark(&remarks, "DRIFTED", json_is_true(json_object_get(version, "drifted")) ? "" : NULL);
	remark(&remarks, "turn ", json_get_str(version, "run"));
	remark(&remarks, "after untrusted text from ", json_get_str(version, "untrusted"));
	table_add(table, json_get_str(version, "resource"));
	table_add(table, number);
	table_add(table, json_get_str(version, "time"));
	table_add(table, json_get_str(version, "origin"));
	table_add(table, json_get_str(version, "startedBy") ?: json_get_str(version, "subject") ?: json_get_str(version, "user"));
	table_add(table, json_get_str(version, "approval"));
	table_add(table, json_get_str(version, "approver"));
	table_add(table, buf_str(&remarks));
}

static bool
list(const struct cli *cli, json_t *params, struct error *err)
{
	CLEANUP(table_free)
	struct table table =
	    TABLE("RESOURCE", "VERSION", "TIME", "ORIGIN", "BY", "APPROVAL", "APPROVER", "NOTE");
	size_t count = PAGE;

	for (json_int_t from = 1; from == 1 || (count == PAGE && cli->operands[0]); from += PAGE) {
		json_object_update_new(params, json_pack("{sIsi}", "from", from, "limit", PAGE));

		json_auto_t *result = call_history(cli, "history.list", params, err);
		json_t *version;

		if (!result)
			return false;
		json_array_foreach (json_object_get(result, "versions"), count, version) {
			if (cli->json)
				cli_print_json(version);
			else
				add_row(&table, version);
		}
	}
	if (!cli->json)
		table_print(&table);
	return true;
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

	if (!version)
		return list(cli, params, err);
	if (!set_version(params, "version", version, err))
		return false;

	json_auto_t *result = call_history(cli, "history.get", params, err);

	if (result)
		print_content(cli, result);
	return result != NULL;
}

const struct command history_command = {
	.name = "history",
	.operands = "[RESOURCE [VERSION]]",
	.summary =
	    "List the versions of the persona, skills, memory, jobs and config, or print one",
	.run = run,
};
