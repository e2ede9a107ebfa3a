#include <stdio.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/user.h"
#include "cli/cli.h"
#include "scopes/lockdown.h"

static void
tell_progress(const json_t *state, bool locked)
{
	size_t paused = json_array_size(json_object_get(state, "pausedJobs"));

	if (locked && json_is_false(json_object_get(state, "daemon")))
		cli_say(
		    "No daemon is running. The next starts in lockdown; until then, jobs that are "
		    "not yet paused still run.");
	else if (json_is_true(json_object_get(state, "halted")))
		cli_say("No turn is running. Paused jobs: %zu.", paused);
	else if (json_is_false(json_object_get(state, "halted")))
		cli_say(
		    "Turns are ended and jobs paused as soon as the gateway answers; `gatelatch "
		    "lockdown --status` says when that is done.");
	else if (!locked && paused > 0)
		cli_say("Paused jobs are switched on as soon as the gateway answers: %zu.", paused);
	if (json_get_str(state, "problem"))
		cli_say("Warning: %s", json_get_str(state, "problem"));
}

static void
tell(const json_t *state, bool lifted)
{
	if (!json_is_true(json_object_get(state, "lockdown"))) {
		puts(lifted ? "Turns, changes and tool launches are allowed again."
		            : "There is no lockdown.");
		tell_progress(state, false);
		return;
	}
	cli_print("Locked down since %s by %s: turns, changes and tool launches are refused.",
	          json_get_str(state, "since"), json_get_str(state, "user"));
	tell_progress(state, true);
	cli_say("Running jails have lost their network; `gatelatch jail stop --all` ends them.");
	cli_say("End it with `gatelatch lockdown --lift`.");
}

/* Without a daemon, whoever can write the state folder leaves it an order. */
static json_t *
without_daemon(const struct cli *cli, bool start, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	autofree char *config = home ? xasprintf("%s/" CONFIG_FILE, home) : NULL;
	autofree char *user = user_name(geteuid());
	json_t *state = NULL;

	if (!home)
		return NULL;
	if (access(config, F_OK) != 0)
		error_as(err, REASON_NO_DAEMON,
		         "no daemon answers, and this user sees no state folder at %s; run this as "
		         "the daemon's user or root, with --home",
		         home);
	else if (!start || lockdown_order_write(home, user, err))
		state = lockdown_describe_idle(home, err);
	if (state)
		json_object_set_new(state, "daemon", json_false());
	return state;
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

	if (!state && !lift && strcmp(err->reason, REASON_NO_DAEMON) == 0)
		state = without_daemon(cli, !status, err);
	if (state && cli->json)
		cli_print_json(state);
	else if (state)
		tell(state, lift);
	return state != NULL;
}

static const struct flag flags[] = {
	{ "lift", NULL, "end the lockdown, and switch the paused jobs on again" },
	{ "status", NULL, "only say whether there is one, and what it has stopped" },
	{ 0 },
};

const struct command lockdown_command = {
	.name = "lockdown",
	.summary = "End turns, pause jobs, and refuse changes and tools until it is lifted",
	.flags = flags,
	.run = run,
};
