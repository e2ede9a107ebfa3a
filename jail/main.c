/* gatelatch-jail: the launcher. It is apart from gatelatch so that it loads in a moment. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/text.h"
#include "jail/file_server.h"
#include "jail/options.h"
#include "jail/probe/probe.h"

#define EXIT_USAGE 2

static void say(const char *format, ...) PRINTF(1, 2);

static void
say(const char *format, ...)
{
	autobuf struct buf safe = { 0 };
	va_list args;

	va_start(args, format);
	text_vshow(&safe, format, args);
	va_end(args);
	fprintf(stderr, "gatelatch-jail: %s\n", buf_str(&safe));
}

static void
say_limits(const json_t *launch)
{
	const char *name;
	json_t *limit;

	say("jail %s, with Landlock ABI %d", json_get_str(launch, "jail"),
	    (int)json_get_int(launch, "landlockAbi", 0));
	json_object_foreach (json_object_get(launch, "limits"), name, limit)
		say("%s is %.10g, enforced by %s", name,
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
		say("%s", json_get_str(event, "text"));
	/* Being held to its share of CPU is no news to a busy program. */
	if (slice_is(kind, "limit") &&
	    (verbose || strcmp(json_get_str(event, "limit"), "cpu") != 0))
		say("the jail hit its limit resources.%s", json_get_str(event, "limit"));
	if (slice_is(kind, "launch") && options->verbose)
		say_limits(event);
	if (slice_is(kind, "blocked") && verbose)
		say("blocked the system call %s", json_get_str(event, "syscall"));
	if (slice_is(kind, "path"))
		say("%s: %s%s", json_get_str(event, "problem"), json_get_str(event, "path"),
		    json_is_true(json_object_get(event, "onHost")) ? " (the host has it)" : "");
}

static bool
launch(struct options *options, struct jail_policy *policy, int *status, struct error *err)
{
	struct jail_request *request = &options->request;

	request->on_event = on_event;
	request->event_ctx = options;
	request->command = (const char *const *)options->operands;
	if (options->files) {
		static const char *const shown[] = { "gatelatch-files", NULL };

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

struct tally {
	bool json;
	unsigned probes;
	unsigned mismatches;
};

#define PROBE_ROW "%-8s  %-22s  %-9s  %-5s  %-18s  %s"

static void
print_probe(void *ctx, const json_t *result)
{
	struct tally *tally = ctx;
	bool match = json_is_true(json_object_get(result, "match"));
	autobuf struct buf row = { 0 };
	autobuf struct buf line = { 0 };

	if (tally->probes++ == 0 && !tally->json)
		printf(PROBE_ROW "\n", "RESULT", "PROBE", "PREDICTED", "LIVE", "DECIDED BY",
		       "EVIDENCE");
	tally->mismatches += !match;
	buf_printf(&row, PROBE_ROW, match ? "ok" : "MISMATCH", json_get_str(result, "name"),
	           json_get_str(result, "predicted"), json_get_str(result, "live"),
	           json_get_str(result, "mechanism"), json_get_str(result, "evidence"));
	if (tally->json)
		json_append(&line, result);
	else
		text_show(&line, buf_slice(&row));
	puts(buf_str(&line));
}

static bool
probe(struct options *options, struct jail_policy *policy, int *status, struct error *err)
{
	struct tally tally = { .json = options->json };

	if (!probes_run(&options->request, policy, options->probes, print_probe, &tally, err)) {
		*status = strcmp(err->reason, REASON_CONFIG) == 0 ? EXIT_USAGE : EXIT_FAILURE;
		return false;
	}
	*status = fflush(stdout) != 0 || tally.mismatches > 0;
	say("%u of %u probes match the policy", tally.probes - tally.mismatches, tally.probes);
	return true;
}

static const struct action {
	const char *name;
	const char *operands;
	const char *summary;
	enum verb verb;
	int trouble; /* the exit status when it cannot start */
	bool (*run)(struct options *options, struct jail_policy *policy, int *status,
	            struct error *err);
} actions[] = {
	{ "run", " [-- COMMAND ...]", "run a command in a jail", VERB_RUN, JAIL_NOT_MADE, launch },
	{ "hold", " NAME", "keep a jail open for `run --join`, until stdin ends", VERB_HOLD,
	  JAIL_NOT_MADE, launch },
	{ "probe", "", "test this host's jails against a policy", VERB_PROBE, EXIT_USAGE, probe },
};

static int
help(const struct action *action, const struct options *options)
{
	autobuf struct buf flags = { 0 };

	options_help(options, &flags);
	printf("Usage: gatelatch jail %s [FLAGS]%s\n\n%s\n\nFlags:\n%s", action->name,
	       action->operands, action->summary, buf_str(&flags));
	return 0;
}

/* The keeper wipes main's arguments, so all else reads a copy. */
static char **
copy_words(char **words, size_t count)
{
	char **copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t i = 0; i < count; i++)
		copy[i] = xstrdup(words[i]);
	return copy;
}

static void
cleanup_words(char ***words)
{
	for (size_t i = 0; (*words)[i]; i++)
		free((*words)[i]);
	free(*words);
}

static int
perform(const struct action *action, int argc, char **argv)
{
	CLEANUP(cleanup_words) char **words = copy_words(&argv[1], (size_t)argc - 1);
	CLEANUP(options_free)
	struct options options = { .verb = action->verb, .request.argv = argv };
	CLEANUP(jail_policy_cleanup) struct jail_policy *policy = NULL;
	struct error err = { 0 };
	int status = action->trouble;

	if (options_parse(&options, words, &err)) {
		if (options.help)
			return help(action, &options);
		options.request.policy = policy = options_policy(&options, &err);
	}
	if (!policy || !action->run(&options, policy, &status, &err))
		say("%s", err.text);
	return status;
}

/* list, stop and the overall help are gatelatch's. */
static int
hand_back(int argc, char **argv)
{
	struct error err;
	autofree char *program = home_installed("bin/gatelatch", &err);
	autofree const char **words = xcalloc((size_t)argc + 3, sizeof(*words));

	words[0] = "gatelatch";
	words[1] = "jail";
	for (int i = 1; i < argc; i++)
		words[i + 1] = argv[i];
	if (program) {
		execv(program, (char *const *)words);
		error_fill(&err, "", errno, "cannot run %s", program);
	}
	say("%s", err.text);
	return EXIT_USAGE;
}

/* Otherwise one of our own descriptors would take a stream's number, and pass into the jail. */
static bool
fill_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return false;
	return true;
}

int
main(int argc, char **argv)
{
	if (!fill_streams())
		return JAIL_NOT_MADE;
	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("gatelatch-jail " GATELATCH_VERSION) < 0;
	for (size_t i = 0; argc > 1 && i < COUNT(actions); i++)
		if (strcmp(argv[1], actions[i].name) == 0)
			return perform(&actions[i], argc, argv);
	return hand_back(argc, argv);
}
