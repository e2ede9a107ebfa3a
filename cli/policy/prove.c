#include "analysis/prove.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/home.h"
#include "cli/policy/policy.h"
#include "config/config.h"

#define AGENTS_JAIL "plugins.entries.gatelatch.config.policy"

struct jails {
	struct jail_policy **items;
	size_t count;
};

static void
jails_free(struct jails *jails)
{
	for (size_t i = 0; i < jails->count; i++)
		jail_policy_free(jails->items[i]);
	free((void *)jails->items);
}

static const char *
agents_jail(const struct openclaw *oc)
{
	const char *named = oc ? json_str_at(oc->config, AGENTS_JAIL) : NULL;

	return named ? named : "agent";
}

static bool
jails_load(const struct cli *cli, const struct openclaw *oc, struct jails *jails, struct error *err)
{
	const json_t *named = cli_values(cli, "jail");
	size_t total = named ? json_array_size(named) : 1;

	jails->items = xcalloc(total, sizeof(struct jail_policy *));
	for (; jails->count < total; jails->count++) {
		const char *name = named ? json_string_value(json_array_get(named, jails->count))
		                         : agents_jail(oc);

		jails->items[jails->count] = jail_policy_load(name, err);
		if (!jails->items[jails->count])
			return false;
	}
	return true;
}

/* In CI there may be no OpenClaw; that is an error only if its config was named. */
static bool
openclaw_open(const struct cli *cli, const char *home, struct openclaw **oc, struct error *err)
{
	const char *flag = cli_value(cli, "openclaw-config");
	CLEANUP(config_cleanup) struct config *config = home ? config_load(home, err) : NULL;
	autofree char *path =
	    openclaw_find(flag || !config ? flag : config->upstream.openclaw_config);

	*oc = openclaw_load(path, err);
	if (!*oc && !flag)
		cli_say("jails are not checked against OpenClaw's secrets and personas, because %s "
		        "cannot be read; name it with --openclaw-config",
		        path);
	return *oc || !flag;
}

/* As one word of a shell's command line. */
static void
add_word(struct buf *line, struct slice word)
{
	bool plain = word.len > 0;

	for (size_t i = 0; i < word.len; i++)
		plain =
		    plain && (isalnum((unsigned char)word.ptr[i]) || strchr("._-/:", word.ptr[i]));
	buf_puts(line, plain ? " " : " '");
	for (size_t i = 0; i < word.len; i++)
		buf_add(line, word.ptr[i] == '\'' ? SLICE("'\\''") : slice_at(&word.ptr[i], 1));
	buf_puts(line, plain ? "" : "'");
}

static void
print_given(const json_t *found, const char *key, const char *what)
{
	autobuf struct buf text = { 0 };

	if (!json_object_get(found, key))
		return;
	json_append(&text, json_object_get(found, key));
	cli_print("  %-9s %s %s", "given", what, buf_str(&text));
}

static void
print_call(const struct policy *policy, const json_t *found)
{
	autobuf struct buf params = { 0 };
	autobuf struct buf line = { 0 };

	json_append(&params, json_object_get(found, "params"));
	cli_print("  the role %s gets %s for %s %s", json_get_str(found, "role"),
	          json_get_str(found, "decision"), json_get_str(found, "method"), buf_str(&params));
	policy_print_reasons(found);
	print_given(found, "givenJob", "the stored job");
	print_given(found, "givenConfig", "the config");

	buf_puts(&line, "gatelatch policy explain --policy");
	add_word(&line, slice_of(policy->name));
	buf_puts(&line, " --role");
	add_word(&line, json_slice(json_object_get(found, "role")));
	buf_puts(&line, " --subject");
	add_word(&line, json_slice(json_object_get(found, "subject")));
	add_word(&line, json_slice(json_object_get(found, "method")));
	add_word(&line, buf_slice(&params));
	cli_print("  %-9s %s", "to see it", buf_str(&line));
}

static void
print_leak(const json_t *found)
{
	const json_t *input = json_object_get(found, "untrustedInput");
	const json_t *way_out = json_object_get(found, "wayOut");

	cli_print("  the jail %s has all three of:", json_get_str(found, "jail"));
	cli_print("  private data     %s", json_get_str(found, "privateData"));
	cli_print("  untrusted input  from %s, by the rule %s", json_get_str(input, "host"),
	          json_get_str(input, "name"));
	cli_print("  a way out        to %s, by the rule %s", json_get_str(way_out, "host"),
	          json_get_str(way_out, "name"));
	cli_print("  take one away: limit that rule to GET on one host, or add hold: true");
}

static void
print_result(const struct policy *policy, const json_t *result)
{
	const json_t *found = json_object_get(result, "counterexample");
	const char *name = json_get_str(result, "property");

	if (json_is_true(json_object_get(result, "holds"))) {
		cli_print("holds  %s (%s checked: %lld)", name, json_get_str(result, "of"),
		          (long long)json_get_int(result, "checked", 0));
		return;
	}
	cli_print("FAILS  %s", name);
	if (!found)
		cli_print("  it is about a jail that was not given; name that with --jail");
	else if (json_object_get(found, "wayOut"))
		print_leak(found);
	else if (json_object_get(found, "jail"))
		cli_print("  the jail %s mounts %s at %s (%s), which reaches %s",
		          json_get_str(found, "jail"), json_get_str(found, "source"),
		          json_get_str(found, "target"), json_get_str(found, "mode"),
		          json_get_str(found, "reaches"));
	else
		print_call(policy, found);
}

bool
policy_run_prove(struct cli *cli, struct error *err)
{
	CLEANUP(policy_cleanup) struct policy *policy = policy_open(cli, cli->operands[0], err);
	CLEANUP(openclaw_cleanup) struct openclaw *oc = NULL;
	CLEANUP(jails_free) struct jails jails = { 0 };
	json_auto_t *results = json_array();

	if (!policy)
		return false;

	autofree char *home = home_find(cli->home, err);

	if (!openclaw_open(cli, home, &oc, err) || !jails_load(cli, oc, &jails, err))
		return false;
	prove_roles(policy, results);
	prove_jails(policy, jails.items, jails.count,
	            &(struct premises){ home, oc, agents_jail(oc) }, results);
	for (size_t i = 0; i < json_array_size(results); i++) {
		const json_t *result = json_array_get(results, i);

		if (cli->json)
			cli_print_json(result);
		else
			print_result(policy, result);
		cli->status |= !json_is_true(json_object_get(result, "holds"));
	}
	return true;
}
