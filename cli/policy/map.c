#include "analysis/explain.h"
#include "cli/policy/policy.h"
#include "cli/table.h"

static json_t *
map_offline(const struct policy *policy, UNUSED const json_t *params, UNUSED struct error *err)
{
	return policy_map(policy);
}

/* Sets *partial if it marks a cell. */
static void
add_row(struct table *table, const json_t *effect, const json_t *roles, bool *partial)
{
	const char *name = json_get_str(effect, "name");

	table_add(table, name);
	table_add(table, json_get_str(effect, "scope"));
	table_add(table, json_get_str(effect, "decision"));
	for (size_t i = 0; i < json_array_size(roles); i++) {
		const json_t *cell =
		    json_object_get(json_object_get(json_array_get(roles, i), "effects"), name);
		const char *decision = json_get_str(cell, "decision");
		bool marked = json_is_true(json_object_get(cell, "partial"));
		autobuf struct buf text = { 0 };

		if (!slice_is(slice_of(decision), "none"))
			buf_printf(&text, "%s%s", decision, marked ? "*" : "");
		table_add(table, buf_str(&text));
		*partial |= marked;
	}
	table_add(table, json_get_str(effect, "about"));
}

bool
policy_run_map(struct cli *cli, struct error *err)
{
	json_auto_t *map = policy_ask(cli, "policy.map", NULL, map_offline, err);
	const json_t *effects = json_object_get(map, "effects");
	const json_t *roles = json_object_get(map, "roles");
	CLEANUP(table_free) struct table table = { .columns = json_array_size(roles) + 4 };
	bool partial = false;

	if (!map)
		return false;
	if (cli->json) {
		cli_print_json(map);
		return true;
	}
	table_add(&table, "EFFECT");
	table_add(&table, "SCOPE");
	table_add(&table, "POLICY");
	for (size_t i = 0; i < json_array_size(roles); i++)
		table_add(&table, json_get_str(json_array_get(roles, i), "name"));
	table_add(&table, "TO");
	for (size_t i = 0; i < json_array_size(effects); i++)
		add_row(&table, json_array_get(effects, i), roles, &partial);
	table_print(&table);
	if (partial)
		cli_print(
		    "* for some resources or methods, or unless a rule says otherwise; see --json");
	return true;
}
