#include "base/alloc.h"
#include "cli/history/shared.h"

static bool
list(struct cli *cli, struct error *err)
{
	json_auto_t *result = call_history(cli, "drift.list", NULL, err);
	const json_t *all = json_object_get(result, "drift");
	json_t *drift;
	size_t i;

	if (!result)
		return false;
	json_array_foreach (all, i, drift) {
		autofree char *now = xasprintf(
		    "%s, seen %s%s", json_get_str(drift, "change"), json_get_str(drift, "time"),
		    json_object_get(drift, "switchedOff") ? ", and switched off" : "");

		if (cli->json)
			cli_print_json(drift);
		else
			print_diff(drift, "approved", now);
	}
	cli->status = json_array_size(all) > 0 || json_get_str(result, "stale");
	if (!cli->json && json_array_size(all) > 0)
		cli_say("Keep one with `gatelatch drift accept RESOURCE`, or undo it with "
		        "`gatelatch restore RESOURCE`.");
	else if (!cli->json && cli->status == 0)
		cli_say("No drift: the persona, jobs and config are as approved.");
	return true;
}

static bool
accept_one(struct cli *cli, struct error *err)
{
	json_auto_t *params = json_pack("{soss}", "resource", json_text(slice_of(cli->operands[0])),
	                                "from", "approved");
	json_auto_t *seen = call_history(cli, "history.diff", params, err);

	if (!seen)
		return false;
	if (json_is_integer(json_object_get(json_object_get(seen, "from"), "version")))
		return error_set(err, "%s has not drifted", json_get_str(seen, "resource"));
	if (!cli->json)
		print_diff(seen, "approved", "now");
	if (!cli_confirm(cli, "Take this as the approved state?", err))
		return false;

	json_auto_t *result =
	    cli_call(cli, "drift.accept",
	             json_pack("{sOsOsb}", "resource", json_object_get(seen, "resource"), "version",
	                       json_object_get(json_object_get(seen, "to"), "version"), "insist",
	                       cli_has(cli, "insist")),
	             err);

	if (result && cli->json)
		cli_print_json(result);
	else if (result)
		cli_say("Accepted.");
	return result != NULL;
}

static const struct flag accept_flags[] = {
	{ "insist", NULL, "as an admin, do it even during a lockdown" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ .name = "accept",
	  .operands = "RESOURCE",
	  .summary = "Take its current state as the approved one",
	  .flags = accept_flags,
	  .run = accept_one },
	{ 0 },
};

const struct command drift_command = {
	.name = "drift",
	.summary = "Show what has changed without approval; exits with 1 if anything has",
	.run = list,
	.subcommands = subcommands,
};
