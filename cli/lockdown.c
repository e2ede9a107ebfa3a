#include <stdio.h>

#include "cli/cli.h"

static void
tell(const json_t *state, bool lifted)
{
	if (!json_is_true(json_object_get(state, "lockdown"))) {
		puts(lifted ? "Changes and tool launches are allowed again."
		            : "There is no lockdown.");
		return;
	}
	cli_print("Locked down since %s by %s: changes and tool launches are refused.",
	          json_get_str(state, "since"), json_get_str(state, "user"));
	cli_say("Running jails have lost their network; `gatelatch jail stop --all` ends them.");
	cli_say("End it with `gatelatch lockdown --lift`.");
}

static bool
run(struct cli *cli, struct error *err)
{
	bool lift = cli_has(cli, "lift");
	bool status = cli_has(cli, "status");

	if (lift && status)
		return error_as(err, REASON_USAGE, "give --lift or --status, not both");

	const char *change = lift ? "lockdown.lift" : "lockdown.start";
	json_auto_t *state = cli_call(cli, status ? "lockdown.get" : change, NULL, err);

	if (state && cli->json)
		cli_print_json(state);
	else if (state)
		tell(state, lift);
	return state != NULL;
}

static const struct flag flags[] = {
	{ "lift", NULL, "end the lockdown" },
	{ "status", NULL, "only say whether there is one" },
	{ 0 },
};

const struct command lockdown_command = {
	.name = "lockdown",
	.summary = "Refuse all changes and tool launches until it is lifted",
	.flags = flags,
	.run = run,
};
