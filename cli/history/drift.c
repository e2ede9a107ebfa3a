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
		cli_say("No drift: the persona, skills, jobs and config are as approved.");
	return true;
}

static bool
accept_seen(struct cli *cli, json_t *resource, json_t *version, struct error *err)
{
	json_auto_t *result = cli_call(cli, "drift.accept",
	                               json_pack("{sOsOsb}", "resource", resource, "version",
	                                         version, "insist", cli_has(cli, "insist")),
	                               err);

	if (result && cli->json)
		cli_print_json(result);
	return result != NULL;
}

/* A skill is many files. */
static bool
accept_folder(struct cli *cli, const char *folder, struct error *err)
{
	json_auto_t *result = call_history(cli, "drift.list", NULL, err);
	json_auto_t *chosen = json_array();
	json_t *drift;
	size_t i;

	json_array_foreach (json_object_get(result, "drift"), i, drift) {
		if (!slice_starts(json_slice(json_object_get(drift, "resource")), folder))
			continue;
		json_array_append(chosen, drift);
		if (!cli->json)
			print_diff(drift, "approved", "now");
	}
	if (result && json_array_size(chosen) == 0)
		return error_set(err,
		                 "nothing in %s has drifted; a folder's name starts with its agent",
		                 folder);
	if (!result || !cli_confirm(cli, "Take these as the approved state?", err))
		return false;
	json_array_foreach (chosen, i, drift)
		if (!accept_seen(cli, json_object_get(drift, "resource"),
		                 json_object_get(drift, "version"), err))
			return false;
	return true;
}

static bool
accept_one(struct cli *cli, const char *resource, struct error *err)
{
	json_auto_t *params =
	    json_pack("{soss}", "resource", json_text(slice_of(resource)), "from", "approved");
	json_auto_t *seen = call_history(cli, "history.diff", params, err);

	if (!seen)
		return false;
	if (json_is_integer(json_object_get(json_object_get(seen, "from"), "version")))
		return error_set(err, "%s has not drifted", json_get_str(seen, "resource"));
	if (!cli->json)
		print_diff(seen, "approved", "now");
	return cli_confirm(cli, "Take this as the approved state?", err) &&
	       accept_seen(cli, json_object_get(seen, "resource"),
	                   json_object_get(json_object_get(seen, "to"), "version"), err);
}

static bool
run_accept(struct cli *cli, struct error *err)
{
	const char *name = cli->operands[0];
	bool ok = (slice_ends(slice_of(name), "/") ? accept_folder : accept_one)(cli, name, err);

	if (ok && !cli->json)
		cli_say("Accepted.");
	return ok;
}

static const struct flag accept_flags[] = {
	{ "insist", NULL, "as an admin, do it even during a lockdown" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ .name = "accept",
	  .operands = "RESOURCE",
	  .summary = "Take its current state as the approved one; AGENT/FOLDER/ takes all in it",
	  .flags = accept_flags,
	  .run = run_accept },
	{ 0 },
};

const struct command drift_command = {
	.name = "drift",
	.summary = "Show what has changed without approval; exits with 1 if anything has",
	.run = list,
	.subcommands = subcommands,
};
