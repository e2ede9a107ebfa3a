/* `policy compare`: what an installed OpenClaw has and the catalog lacks, as YAML to fill in. */
#include <strings.h>

#include "base/alloc.h"
#include "base/path.h"
#include "cli/policy/policy.h"
#include "config/release.h"
#include "host/harden/program.h"
#include "policies/catalog/catalog.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
/* No effect has this name, so a policy with it does not load. */
#define BLANK "FILL-IN"

static json_t *
new_names(const json_t *names, const struct index *known)
{
	json_t *found = json_array(), *name;
	size_t i;

	json_array_foreach (names, i, name)
		if (json_is_string(name) && !index_find(known, json_slice(name)))
			json_array_append(found, name);
	return found;
}

static json_t *
new_params(const struct catalog *catalog, const char *method, const json_t *paths)
{
	json_t *found = json_array(), *path;
	size_t i;

	json_array_foreach (paths, i, path)
		if (!catalog_knows_param(catalog, slice_of(method), json_slice(path)))
			json_array_append(found, path);
	return found;
}

static json_t *
compare(const struct catalog *catalog, const json_t *installed)
{
	json_t *methods = json_array(), *params = json_object(), *method;
	const char *release = json_get_str(installed, "release") ?: "unknown";
	size_t i;

	json_array_foreach (json_object_get(installed, "methods"), i, method) {
		const char *name = json_get_str(method, "name") ?: "";
		json_auto_t *paths = new_params(catalog, name, json_object_get(method, "params"));

		if (!index_find(&catalog->methods, slice_of(name)))
			json_array_append(methods, method);
		else if (json_array_size(paths) > 0)
			json_object_set(params, name, paths);
	}
	return json_pack(
	    "{ss sb so so so so}", "release", release, "known",
	    release_find(slice_of(release)) != NULL, "methods", methods, "params", params, "events",
	    new_names(json_object_get(installed, "events"), &catalog->events), "commands",
	    new_names(json_object_get(installed, "commands"), &catalog->commands));
}

/* Only a running gateway knows its plugins' methods. */
static void
add_offered(const struct cli *cli, json_t *installed)
{
	struct error ignored;
	json_auto_t *facts = cli_call(cli, "doctor.facts", NULL, &ignored);
	json_t *methods = json_object_get(installed, "methods"), *each;
	json_auto_t *core = json_object();
	size_t i;

	if (!json_equal(json_object_get(facts, "release"), json_object_get(installed, "release")))
		return;
	json_array_foreach (methods, i, each)
		json_object_set(core, json_get_str(each, "name"), each);
	json_array_foreach (json_object_get(facts, "unknownMethods"), i, each)
		if (!json_object_get(core, json_string_value(each)))
			json_array_append_new(methods, json_pack("{sO}", "name", each));
}

/* In JSON's quotes, which are YAML's too, unless it needs none. */
static void
put_word(struct buf *out, const char *word)
{
	json_auto_t *value = json_text(slice_of(word));
	autofree char *quoted = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	bool plain = word[0] > '9' && !word[strspn(word, PLAIN)] && strcasecmp(word, "null") != 0;

	buf_puts(out, plain ? word : quoted);
}

static void
put_list(struct buf *out, const json_t *words)
{
	buf_putc(out, '[');
	for (size_t i = 0; i < json_array_size(words); i++) {
		buf_puts(out, i > 0 ? ", " : "");
		put_word(out, json_string_value(json_array_get(words, i)) ?: "");
	}
	buf_puts(out, "]\n");
}

/* An entry's own `params` are top-level ones. */
static json_t *
first_steps(const json_t *paths)
{
	json_t *steps = json_array();

	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i)) ?: "";
		autofree char *step = slice_dup(slice_at(path, strcspn(path, ".[")));

		if (!json_has_str(steps, step))
			json_array_append_new(steps, json_string(step));
	}
	return steps;
}

static void
put_entries(struct buf *out, const json_t *found, const char *section)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(found, section), i, entry) {
		if (i == 0)
			buf_printf(out, "  %s:\n", section);
		buf_puts(out, "    - names: ");
		put_word(out, json_string_value(entry) ?: json_get_str(entry, "name") ?: "");
		buf_puts(out, "\n      effect: " BLANK "\n");
		if (!json_is_object(entry))
			continue;
		buf_puts(out, "      native: ");
		put_word(out, json_get_str(entry, "native") ?: BLANK);
		buf_putc(out, '\n');
		if (json_object_get(entry, "params")) {
			json_auto_t *tops = first_steps(json_object_get(entry, "params"));

			buf_puts(out, "      params: ");
			put_list(out, tops);
		}
	}
}

static void
put_params(struct buf *out, json_t *params)
{
	const char *method;
	json_t *paths;

	if (json_object_size(params) > 0)
		buf_puts(out,
		         "  # A param that you keep gets the decision of its method.\n  params:\n");
	json_object_foreach (params, method, paths) {
		buf_puts(out, "    ");
		put_word(out, method);
		buf_puts(out, ": ");
		put_list(out, paths);
	}
}

static bool
print_yaml(const json_t *found, struct error *err)
{
	autobuf struct buf body = { 0 };
	autobuf struct buf text = { 0 };

	put_entries(&body, found, "methods");
	put_params(&body, json_object_get(found, "params"));
	put_entries(&body, found, "events");
	put_entries(&body, found, "commands");
	if (body.len == 0) {
		cli_say("The catalog has all of OpenClaw %s.", json_get_str(found, "release"));
		return true;
	}
	buf_printf(
	    &text,
	    "# Each of these is refused until policy.yaml lists it. Delete what you do not need.\n"
	    "# For " BLANK ", choose among the effects that `gatelatch policy map` shows.\n"
	    "catalog:\n%s",
	    buf_str(&body));
	return cli_write(buf_slice(&text), err);
}

bool
policy_run_compare(struct cli *cli, struct error *err)
{
	const char *named = cli_value(cli, "openclaw") ?: "openclaw";
	autofree char *program = strchr(named, '/') ? path_absolute(named) : xstrdup(named);
	CLEANUP(policy_cleanup)
	struct policy *policy = policy_open(cli, cli_value(cli, "policy"), err);
	json_auto_t *order = json_pack("{so}", "program", json_text(slice_of(program)));
	json_auto_t *installed =
	    policy ? program_script("compare/main.js", NULL, order, err) : NULL;

	if (!installed)
		return false;
	if (!release_check(json_slice(json_object_get(installed, "release")), err))
		return false;
	if (json_get_str(installed, "error"))
		return error_set(err, "%s", json_get_str(installed, "error"));
	add_offered(cli, installed);

	json_auto_t *found = compare(policy->catalog, installed);

	if (cli->json)
		cli_print_json(found);
	return cli->json || print_yaml(found, err);
}
