#include "jail/options.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define LAUNCHES (VERB_RUN | VERB_HOLD)
#define ALL (VERB_RUN | VERB_HOLD | VERB_PROBE)

#define MAX_OVERLAY ((size_t)1 << 20)

enum option_id {
	POLICY,
	POLICY_JSON,
	POLICY_ENV,
	POLICY_OVERLAY,
	WORKDIR,
	ENV,
	LABEL,
	JOIN,
	ROLE,
	SESSION,
	FILES,
	FOLLOW,
	GATEWAY,
	TRACE,
	VERBOSE,
	UNRECORDED,
	PROBES,
	WITHOUT,
	JSON,
	HOME,
	SOCKET,
	HELP,
	OPTION_COUNT,
};

static const struct option {
	const char *name;
	const char *value; /* NULL for a switch */
	unsigned verbs;
	const char *help;
} table[OPTION_COUNT] = {
	[POLICY] = { "policy", "FILE", ALL,
	             "a policy file, or strict, workspace, build, agent or agent-vm" },
	[POLICY_JSON] = { "policy-json", "TEXT", ALL, "a policy as text, laid over --policy" },
	[POLICY_ENV] = { "policy-env", "NAME", ALL, "the same, from this variable" },
	[POLICY_OVERLAY] = { "policy-overlay", "FILE", VERB_RUN,
	                     "for `gatelatch gateway run` alone" },
	[WORKDIR] = { "workdir", "DIR", VERB_RUN, "the working folder, inside the jail" },
	[ENV] = { "env", "NAME=VALUE", VERB_RUN, "set a variable inside; may repeat" },
	[LABEL] = { "label", "KEY=VALUE", LAUNCHES, "record an agent, session, run or tool" },
	[JOIN] = { "join", "NAME", VERB_RUN, "share a held jail's network and processes" },
	[ROLE] = { "role", "ROLE", VERB_RUN,
	           "give it a token of this role, and the gateway's URL" },
	[SESSION] = { "session", "ID", VERB_RUN, "with --role: take over a worker's session" },
	[FILES] = { "files", NULL, VERB_RUN,
	            "serve the plugin's file tools, in place of a command" },
	[FOLLOW] = { "follow", NULL, VERB_HOLD,
	             "take on each change to the policy's network rules and idle" },
	[GATEWAY] = { "gateway", NULL, VERB_RUN, "for `gatelatch gateway run` alone" },
	[TRACE] = { "trace", NULL, VERB_RUN, "also show and record refused and missing paths" },
	[VERBOSE] = { "verbose", NULL, LAUNCHES,
	              "show what enforces each limit, and blocked calls" },
	[UNRECORDED] = { "unrecorded", NULL, ALL, "start even when no daemon is running" },
	[PROBES] = { "probes", "FILE", VERB_PROBE, "run these probes too" },
	[WITHOUT] = { "without", "LAYER", VERB_PROBE, "leave a layer out, to see probes fail" },
	[JSON] = { "json", NULL, VERB_PROBE, "print JSON, one object a line" },
	[HOME] = { "home", "DIR", ALL, "the state folder; else $GATELATCH_HOME, else XDG's" },
	[SOCKET] = { "socket", "PATH", ALL, "the daemon's agent socket, if it is elsewhere" },
	[HELP] = { "help", NULL, ALL, "show this help" },
};

static const char *const label_names[] = { "agent", "session", "run", "tool", NULL };
/* In the order of enum layer's bits. */
static const char *const layer_names[] = {
	"seccomp", "landlock", "readonly", "network", "ipc", "environment", "descriptors", NULL,
};

static int
choose(const char *flag, struct slice word, const char *const *names, struct error *err)
{
	autobuf struct buf all = { 0 };

	for (int i = 0; names[i]; i++) {
		if (slice_is(word, names[i]))
			return i;
		buf_printf(&all, "%s%s", i ? ", " : "", names[i]);
	}
	error_fill(err, REASON_USAGE, 0, "--%s takes one of %s; not %.*s", flag, buf_str(&all),
	           SLICE_ARG(word));
	return -1;
}

static bool
set_pair(json_t **object, enum option_id id, const char *text, struct error *err)
{
	struct slice value = slice_of(text);
	struct slice key;

	if (!slice_split(&value, '=', &key) || key.len == 0 || !value.ptr)
		return error_as(err, REASON_USAGE, "--%s takes %s", table[id].name,
		                table[id].value);
	if (id == LABEL && choose("label", key, label_names, err) < 0)
		return false;
	autofree char *name = slice_dup(key);

	if (!*object)
		*object = json_object();
	/* A variable's bytes go in as they are; only labels are ever written as JSON. */
	json_object_set_new_nocheck(
	    *object, name, id == LABEL ? json_text(value) : json_string_nocheck(value.ptr));
	return true;
}

static bool
set_layer(unsigned *without, const char *name, struct error *err)
{
	int bit = choose("without", slice_of(name), layer_names, err);

	if (bit >= 0)
		*without |= 1U << bit;
	return bit >= 0;
}

static bool
set(struct options *options, enum option_id id, const char *value, struct error *err)
{
	struct jail_request *request = &options->request;
	const char **texts[OPTION_COUNT] = {
		[POLICY] = &options->policy,
		[POLICY_JSON] = &options->policy_json,
		[POLICY_ENV] = &options->policy_env,
		[POLICY_OVERLAY] = &options->policy_overlay,
		[WORKDIR] = &request->workdir,
		[JOIN] = &request->join,
		[ROLE] = &request->role,
		[SESSION] = &request->session,
		[PROBES] = &options->probes,
		[HOME] = &request->home,
		[SOCKET] = &request->socket,
	};
	bool *switches[OPTION_COUNT] = {
		[FILES] = &options->files,
		[FOLLOW] = &options->follow,
		[TRACE] = &request->trace,
		[VERBOSE] = &options->verbose,
		[UNRECORDED] = &request->unrecorded,
		[JSON] = &options->json,
		[HELP] = &options->help,
		[GATEWAY] = &request->gateway,
	};

	if (id == ENV || id == LABEL)
		return set_pair(id == ENV ? &request->environment : &request->labels, id, value,
		                err);
	if (id == WITHOUT)
		return set_layer(&request->without, value, err);
	if (switches[id])
		*switches[id] = true;
	else if (*texts[id])
		return error_as(err, REASON_USAGE, "--%s is given twice; keep one", table[id].name);
	else
		*texts[id] = value;
	return true;
}

static const struct option *
find(enum verb verb, struct slice name, struct error *err)
{
	struct nearest nearest = { .word = name };

	for (size_t i = 0; i < OPTION_COUNT; i++) {
		if (!(table[i].verbs & verb))
			continue;
		if (slice_is(name, table[i].name))
			return &table[i];
		nearest_offer(&nearest, table[i].name);
	}
	if (nearest.best)
		error_as(err, REASON_USAGE, "unknown flag --%.*s; did you mean --%s?",
		         SLICE_ARG(name), nearest.best);
	else
		error_as(err, REASON_USAGE, "unknown flag --%.*s; see --help", SLICE_ARG(name));
	return NULL;
}

/* Takes the flag at argv[*at], and its value. */
static bool
take_flag(struct options *options, char **argv, size_t *at, struct error *err)
{
	const char *word = argv[(*at)++];
	struct slice value = slice_of(strcmp(word, "-h") == 0 ? "help" : &word[strspn(word, "-")]);
	struct slice name = value;

	slice_split(&value, '=', &name);
	const struct option *option = find(options->verb, name, err);

	if (!option)
		return false;
	if (!option->value && value.ptr)
		return error_as(err, REASON_USAGE, "--%s takes no value", option->name);
	if (option->value && !value.ptr && !argv[*at])
		return error_as(err, REASON_USAGE, "--%s needs a value: --%s %s", option->name,
		                option->name, option->value);
	if (option->value && !value.ptr)
		value = slice_of(argv[(*at)++]);
	return set(options, (enum option_id)(option - table), value.ptr, err);
}

bool
options_parse(struct options *options, char **argv, struct error *err)
{
	size_t at = 1;

	while (argv[at] && strcmp(argv[at], "--") != 0) {
		if (argv[at][0] == '-') {
			if (!take_flag(options, argv, &at, err))
				return false;
		} else if (options->verb == VERB_HOLD && !options->request.hold) {
			options->request.hold = argv[at++];
		} else {
			break;
		}
	}
	options->operands = &argv[at + (argv[at] && strcmp(argv[at], "--") == 0)];
	if ((options->verb != VERB_RUN || options->files) && options->operands[0])
		return error_as(err, REASON_USAGE, "unexpected argument %s; see --help",
		                options->operands[0]);
	if (options->verb == VERB_HOLD && !options->request.hold && !options->help)
		return error_as(err, REASON_USAGE, "hold needs a name: gatelatch jail hold NAME");
	if (options->request.session && !options->request.role)
		return error_as(err, REASON_USAGE, "a session is a worker's; add --role");
	if (options->policy_json && options->policy_env)
		return error_as(err, REASON_USAGE, "give --policy-json or --policy-env, not both");
	return true;
}

void
options_free(struct options *options)
{
	json_decref(options->request.environment);
	json_decref(options->request.labels);
}

void
options_help(const struct options *options, struct buf *out)
{
	for (size_t i = 0; i < OPTION_COUNT; i++) {
		autofree char *flag =
		    xasprintf("--%s %s", table[i].name, table[i].value ? table[i].value : "");

		if (table[i].verbs & options->verb)
			buf_printf(out, "  %-20s %s\n", flag, table[i].help);
	}
}

struct jail_policy *
options_policy(struct options *options, struct error *err)
{
	const char *variable = options->policy_env;
	const char *given = options->policy_json ?: variable ? getenv(variable) : NULL;
	autofree char *name = variable ? xasprintf("$%s", variable) : xstrdup("--policy-json");
	struct slice text = slice_of(given);
	autobuf struct buf overlay = { 0 };

	if (options->policy_overlay) {
		if (!file_read(options->policy_overlay, MAX_OVERLAY, &overlay, err))
			return NULL;
		text = buf_slice(&overlay);
	}
	if ((variable || given) && text.len == 0) {
		error_as(err, REASON_USAGE, "%s is empty; it should hold a policy", name);
		return NULL;
	}
	/* Not even allowedEnvironment: ["*"] should pass it on. Its text stays where it is. */
	if (variable)
		unsetenv(variable);
	options->policy_json = given;
	if (text.ptr && !options->policy)
		return jail_policy_parse(name, text, NULL, err);

	CLEANUP(jail_policy_cleanup)
	struct jail_policy *policy = jail_policy_load(options->policy, err);

	if (!policy || (text.ptr && !jail_policy_overlay(policy, name, text, err)))
		return NULL;
	return TAKE(policy);
}
