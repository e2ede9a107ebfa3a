/* gatelatch-jail: the launcher. It is apart from gatelatch so that it loads in a moment. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/home.h"
#include "jail/action.h"
#include "jail/egress/egress.h"
#include "jail/file_server.h"

static void
say_limits(const json_t *launch)
{
	const char *name;
	json_t *limit;

	action_say("jail %s, with Landlock ABI %d", json_get_str(launch, "jail"),
	           (int)json_get_int(launch, "landlockAbi", 0));
	if (json_get_str(launch, "accelerator"))
		action_say("in a VM, with %s", json_get_str(launch, "accelerator"));
	json_object_foreach (json_object_get(launch, "limits"), name, limit)
		action_say("%s is %.10g, enforced by %s", name,
		           json_number_value(json_object_get(limit, "value")),
		           json_get_str(limit, "mechanism"));
}

static void
on_event(void *ctx, const json_t *event)
{
	const struct options *options = ctx;
	struct slice kind = json_slice(json_object_get(event, "event"));
	bool verbose = options->verbose || options->request.trace;

	if (slice_is(kind, "warning"))
		action_say("%s", json_get_str(event, "text"));
	/* Being held to its share of CPU is no news to a busy program. */
	if (slice_is(kind, "limit") &&
	    (verbose || strcmp(json_get_str(event, "limit"), "cpu") != 0))
		action_say("the jail hit its limit resources.%s", json_get_str(event, "limit"));
	if (slice_is(kind, "launch") && options->verbose)
		say_limits(event);
	if (slice_is(kind, "blocked") && verbose)
		action_say("blocked the system call %s", json_get_str(event, "syscall"));
	if (slice_is(kind, "path"))
		action_say("%s: %s%s", json_get_str(event, "problem"), json_get_str(event, "path"),
		           json_is_true(json_object_get(event, "onHost")) ? " (the host has it)"
		                                                          : "");
}

static struct jail_policy *
reload(void *options, struct error *err)
{
	return options_policy(options, err);
}

static bool
launch(struct options *options, struct jail_policy *policy, int *status, struct error *err)
{
	struct jail_request *request = &options->request;

	request->on_event = on_event;
	request->reload = options->follow || options->policy_overlay ? reload : NULL;
	request->event_ctx = options;
	if (!jail_add_storage_rules(request, policy, err))
		return false;
	request->command = (const char *const *)options->operands;
	if (options->files) {
		static const char *const shown[] = { FILE_SERVER_COMMAND, NULL };

		request->command = shown;
		request->body = file_server_main;
	}
	if (options->verb == VERB_HOLD)
		return jail_run(request, status, err);
	if (!request->command[0])
		request->command = policy->command;
	if (!request->command[0])
		return error_as(err, REASON_USAGE,
		                "there is no command; add one after --, or as "
		                "`command` in the policy");
	return jail_run(request, status, err);
}

static const struct action actions[] = {
	{ "run", " [-- COMMAND ...]", "run a command in a jail", VERB_RUN, JAIL_NOT_MADE, launch },
	{ "hold", " NAME", "keep a jail open for `run --join`, until stdin ends", VERB_HOLD,
	  JAIL_NOT_MADE, launch },
};

/* Returns only on failure. */
static int
become(const char *installed, char *const *words)
{
	struct error err;
	autofree char *program = home_installed(installed, &err);

	if (program) {
		execv(program, words);
		error_fill(&err, "", errno, "cannot run %s", program);
	}
	action_say("%s", err.text);
	return EXIT_USAGE;
}

/* list, stop and the overall help are gatelatch's. */
static int
hand_back(int argc, char **argv)
{
	autofree const char **words = xcalloc((size_t)argc + 3, sizeof(*words));

	words[0] = "gatelatch";
	words[1] = "jail";
	for (int i = 1; i < argc; i++)
		words[i + 1] = argv[i];
	return become("bin/gatelatch", (char *const *)words);
}

int
main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("gatelatch-jail " GATELATCH_VERSION) < 0;
	for (size_t i = 0; argc > 1 && i < COUNT(actions); i++)
		if (strcmp(argv[1], actions[i].name) == 0)
			return action_perform(&actions[i], argc, argv);
	/* Started from here, the probes run under the launcher's own AppArmor profile. */
	if (argc > 1 && strcmp(argv[1], "probe") == 0)
		return become("libexec/gatelatch-probe", argv);
	return hand_back(argc, argv);
}
