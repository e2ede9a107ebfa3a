/* Reading the `tools` section. */
#include "policies/tools.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "policies/catalog/catalog.h"

#define DEFAULT_WAIT_MS (10 * SECOND_MS)
/* Well inside the time that the plugin gives the daemon to answer. */
#define MAX_WAIT_MS (5 * MINUTE_MS)

const char *const turn_kind_names[] = { "stranger", "scheduled", "owner", NULL };

/* A condition with no value would silently widen its rule. */
static bool
check_filled(const struct node *map, struct error *err)
{
	for (size_t i = 0; map && i < map->count; i++) {
		const struct node *member = &map->children[i];
		bool empty = member->kind != NODE_TEXT && member->count == 0;

		for (size_t j = 0; j < member->count; j++)
			empty |= member->children[j].kind == NODE_NULL;
		if (empty)
			return node_error(member, err, "%s lacks a value; give one or remove it",
			                  member->key);
	}
	return true;
}

static bool
check_conditions(const struct node *rule, struct error *err)
{
	static const char *const lists[] = { "tool", "agent", "host", "path" };
	const struct node *args = node_get(rule, "args");
	const struct node *turns = node_get(rule, "turn");
	const struct node *patterns;
	bool flag;
	int kind;

	if (!node_bool(node_get(rule, "untrusted"), &flag, err) ||
	    !node_bool(node_get(rule, "newRecipient"), &flag, err))
		return false;
	for (size_t i = 0; i < COUNT(lists); i++)
		if (!list_read(node_get(rule, lists[i]), &patterns, err))
			return false;
	for (size_t i = 0; i < node_count(turns); i++)
		if (!node_choice(node_item(turns, i), turn_kind_names, &kind, err))
			return false;
	if (!node_map(args, NULL, err) || !check_filled(args, err))
		return false;
	for (size_t i = 0; args && i < args->count; i++)
		if (!list_read(&args->children[i], &patterns, err))
			return false;
	return true;
}

static bool
read_rule(const struct node *node, struct tool_rule *rule, struct error *err)
{
	static const char *const keys[] = { "name",     "tool",    "agent",     "turn",
		                            "host",     "path",    "args",      "rate",
		                            "decision", "message", "untrusted", "newRecipient",
		                            NULL };
	const struct node *rate = node_get(node, "rate");
	const char *name = NULL;
	int decision = -1;

	if (!node_map(node, keys, err) || !check_filled(node, err) ||
	    !node_text(node_get(node, "name"), &name, err) ||
	    !node_choice(node_get(node, "decision"), decision_names, &decision, err) ||
	    !node_text(node_get(node, "message"), &rule->message, err) ||
	    (rate && !node_rate(rate, &rule->rate, err)) || !check_conditions(node, err))
		return false;
	if (!name || decision < 0 || !node_get(node, "tool"))
		return node_error(node, err, "a tool rule needs a name, a tool and a decision");
	if (snprintf(rule->name, sizeof(rule->name), "tools.%s", name) >= (int)sizeof(rule->name))
		return node_error(node, err, "this rule's name is too long");
	rule->decision = (enum decision)decision;
	rule->match = node;
	return true;
}

/* A layer's rules go before those of the layers that it extends. */
static bool
read_rules(struct tool_rules *tools, const struct node *list, struct error *err)
{
	size_t count = node_count(list);
	autofree struct tool_rule *rules = xcalloc(count + tools->count + 1, sizeof(*rules));

	for (size_t i = 0; i < count; i++) {
		if (!read_rule(node_item(list, i), &rules[i], err))
			return false;
		for (size_t j = 0; j < i; j++)
			if (strcmp(rules[j].name, rules[i].name) == 0)
				return node_error(rules[i].match, err,
				                  "an earlier rule has this name; rename one");
	}
	for (size_t i = 0; i < tools->count; i++)
		rules[count + i] = tools->rules[i];
	free(tools->rules);
	tools->rules = TAKE(rules);
	tools->count += count;
	return true;
}

static struct tool_rules *
tools_new(void)
{
	struct tool_rules *tools = NEW(struct tool_rules);

	tools->fallback = (struct tool_rule){ .name = "tools.default", .decision = DECISION_DENY };
	tools->wait = DEFAULT_WAIT_MS;
	return tools;
}

bool
tools_read(struct tool_rules **out, const struct node *section, struct error *err)
{
	static const char *const keys[] = { "default",   "wait",  "reminders",
		                            "untrusted", "rules", NULL };
	static const char *const reminder_choices[] = { "hold", "allow", NULL };
	struct tool_rules *tools = *out ?: tools_new();
	int fallback = (int)tools->fallback.decision;
	int reminders = tools->reminders;

	*out = tools;
	if (!node_map(section, keys, err) ||
	    !node_choice(node_get(section, "default"), decision_names, &fallback, err) ||
	    !node_duration(node_get(section, "wait"), &tools->wait, err) ||
	    !node_choice(node_get(section, "reminders"), reminder_choices, &reminders, err))
		return false;
	if (tools->wait > MAX_WAIT_MS)
		return node_error(node_get(section, "wait"), err, "a turn can wait 5m at most");
	if (node_get(section, "untrusted") &&
	    !list_read(node_get(section, "untrusted"), &tools->untrusted, err))
		return false;
	tools->fallback.decision = (enum decision)fallback;
	tools->reminders = reminders;
	return read_rules(tools, node_get(section, "rules"), err);
}

void
tools_free(struct tool_rules *tools)
{
	if (tools)
		free(tools->rules);
	free(tools);
}
