#include "analysis/explain.h"
#include "base/file.h"
#include "base/home.h"
#include "cli/policy/policy.h"
#include "config/config.h"
#include "jail/policy.h"
#include "policies/rules.h"

struct policy *
policy_open(const struct cli *cli, const char *file, struct error *err)
{
	if (file)
		return policy_load(file, err);

	autofree char *home = home_find(cli->home, err);
	CLEANUP(config_cleanup) struct config *config = home ? config_load(home, err) : NULL;

	return config ? policy_load(config->policy, err) : NULL;
}

json_t *
policy_ask(const struct cli *cli, const char *op, json_t *params, offline_fn *offline,
           struct error *err)
{
	const char *file = cli_value(cli, "policy");

	if (!file) {
		json_t *answer = cli_call(cli, op, json_incref(params), err);

		if (answer || strcmp(err->reason, REASON_NO_DAEMON) != 0)
			return answer;
	}

	CLEANUP(policy_cleanup) struct policy *policy = policy_open(cli, file, err);

	if (policy && !file)
		cli_say("the daemon is not running, so this is from %s", policy->name);
	return policy ? offline(policy, params, err) : NULL;
}

static bool
check_jail(const struct cli *cli, struct error *err)
{
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *jail = jail_policy_load(cli->operands[0], err);

	if (!jail)
		return false;

	json_auto_t *result = json_pack("{so sb sI}", "name", json_text(slice_of(jail->name)),
	                                "valid", true, "mounts", (json_int_t)jail->mount_count);

	if (cli->json)
		cli_print_json(result);
	else
		cli_print("%s is a valid jail policy. Mounts: %zu.", jail->name, jail->mount_count);
	return true;
}

static bool
check(struct cli *cli, struct error *err)
{
	if (cli_has(cli, "jail"))
		return check_jail(cli, err);

	CLEANUP(policy_cleanup) struct policy *policy = policy_open(cli, cli->operands[0], err);
	json_int_t roles = 0;

	if (!policy)
		return false;
	while (policy_roles(policy)[roles])
		roles++;

	json_auto_t *result =
	    json_pack("{so sb sI sI sI}", "name", json_text(slice_of(policy->name)), "valid", true,
	              "roles", roles, "rules", (json_int_t)policy->rules->count, "methods",
	              (json_int_t)policy->catalog->methods.count);

	if (cli->json)
		cli_print_json(result);
	else
		cli_print("%s is valid. Roles: %lld. Rules: %zu. Methods: %zu.", policy->name,
		          roles, policy->rules->count, policy->catalog->methods.count);
	return true;
}

static json_t *
describe(const struct policy *policy, UNUSED const json_t *params, UNUSED struct error *err)
{
	return policy_describe(policy);
}

/* Whoever has just edited the file should not take it for the policy in force. */
static void
warn_if_edited(const json_t *policy)
{
	autobuf struct buf text = { 0 };
	const char *name = json_get_str(policy, "name");
	struct slice in_force = json_slice(json_object_get(policy, "text"));
	struct error err;

	if (name && name[0] == '/' && file_read_text(name, RPC_MAX_LINE, &text, &err) &&
	    !slice_eq(buf_slice(&text), in_force))
		cli_say("%s has changed since it was loaded; run `gatelatch policy reload`", name);
}

/* What it extends follows as comments, so that the whole is still that one policy. */
static void
add_text(struct buf *out, const json_t *policy)
{
	const json_t *extended = json_object_get(policy, "extends");

	buf_add(out, json_slice(json_object_get(policy, "text")));
	for (size_t i = 0; i < json_array_size(extended); i++) {
		const json_t *base = json_array_get(extended, i);
		struct slice rest = slice_trim(json_slice(json_object_get(base, "text")));
		struct slice line;

		buf_printf(out, "\n\n# That extends the shipped policy \"%s\":\n#\n",
		           json_get_str(base, "name"));
		while (slice_split(&rest, '\n', &line))
			buf_printf(out, "#%s%.*s\n", line.len ? "   " : "", SLICE_ARG(line));
	}
}

static bool
get(struct cli *cli, struct error *err)
{
	json_auto_t *policy = policy_ask(cli, "policy.get", NULL, describe, err);
	autobuf struct buf text = { 0 };

	if (!policy)
		return false;
	if (!cli_has(cli, "policy"))
		warn_if_edited(policy);
	if (cli->json) {
		cli_print_json(policy);
		return true;
	}
	add_text(&text, policy);
	return cli_write(buf_slice(&text), err);
}

static bool
reload(struct cli *cli, struct error *err)
{
	json_auto_t *policy = cli_call(cli, "policy.reload", NULL, err);

	if (policy && cli->json)
		cli_print_json(policy);
	else if (policy)
		cli_say("%s is in force", json_get_str(policy, "name"));
	return policy != NULL;
}

#define POLICY_FLAG                                                                    \
	{                                                                              \
		"policy", "FILE",                                                      \
		    "this file, or default or strict, in place of the policy in force" \
	}

static const struct flag check_flags[] = { { "jail", NULL, "FILE is a jail policy" }, { 0 } };
static const struct flag file_flags[] = { POLICY_FLAG, { 0 } };

static const struct flag explain_flags[] = {
	{ "role", "ROLE", "ask for this role", .repeats = true },
	{ "scope", "SCOPE", "ask for this scope", .repeats = true },
	{ "token", "TOKEN", "ask for this token, or the one with this id" },
	{ "subject", "NAME", "ask for this subject, whom rules may name" },
	{ "agent", "ID", "for tool.NAME: the agent that calls it; else main" },
	{ "jail", "FILE", "ask this jail policy about METHOD URL, or CONNECT HOST:PORT" },
	{ "program", "PATH", "with --jail: the program that asks" },
	{ "turn", "KIND", "for tool.NAME: stranger, scheduled or owner" },
	POLICY_FLAG,
	{ 0 },
};

static const struct flag prove_flags[] = {
	{ "jail", "FILE", "a jail policy, or a shipped one's name; else the agents' own",
	  .repeats = true },
	{ "openclaw-config", "FILE", "OpenClaw's config, which says where the personas are" },
	{ 0 },
};

static const struct flag learn_flags[] = {
	{ "subject", "NAME", "whose calls to learn from" },
	{ "since", "TIME", "from this time, or this long ago" },
	{ "until", "TIME", "up to this time" },
	{ 0 },
};

static const struct flag compare_flags[] = {
	{ "openclaw", "PROGRAM", "the openclaw to compare, if it is not on PATH" },
	POLICY_FLAG,
	{ 0 },
};

static const struct command subcommands[] = {
	{ "check", "[FILE]", "Check a policy file, without loading it", check_flags, check },
	{ "get", NULL, "Print the policy in force", file_flags, get },
	{ "reload", NULL, "Load the policy file again, as SIGHUP does", NULL, reload },
	{ "map", NULL, "Show which role reaches which effect", file_flags, policy_run_map },
	{ "explain", "METHOD [PARAMS]", "Say whether a call would be allowed, and by which rule",
	  explain_flags, policy_run_explain },
	{ "prove", "[FILE]", "Check properties of every role and jail, or print a counterexample",
	  prove_flags, policy_run_prove },
	{ "learn", NULL, "Print the smallest role that covers what a subject did", learn_flags,
	  policy_run_learn },
	{ "compare", NULL, "Print what an installed OpenClaw has and the catalog lacks, as YAML",
	  compare_flags, policy_run_compare },
	{ 0 },
};

const struct command policy_command = {
	.name = "policy",
	.summary = "Check, question and reload the policy",
	.subcommands = subcommands,
};
