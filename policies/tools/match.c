/* Finding the rule for a tool call. */
#include "policies/tools.h"

#include <ctype.h>

#include "base/text.h"
#include "policies/rules.h"
#include "policies/words.h"

static void
add_folded(struct buf *out, struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		buf_putc(out, (char)tolower((unsigned char)text.ptr[i]));
}

/* No condition fits everything; an absent text fits no condition. */
static bool
fits(const struct node *patterns, struct slice text, bool fold)
{
	autobuf struct buf folded = { 0 };
	autobuf struct buf pattern = { 0 };

	if (!patterns || !text.ptr)
		return !patterns;
	if (!fold)
		return patterns_match(patterns, text);
	add_folded(&folded, text);
	for (size_t i = 0; i < node_count(patterns); i++) {
		buf_truncate(&pattern, 0);
		add_folded(&pattern, slice_of(list_text(patterns, i)));
		if (text_match(buf_slice(&pattern), buf_slice(&folded)))
			return true;
	}
	return false;
}

/* As JavaScript's trim leaves it. */
static struct slice
trimmed(struct slice text)
{
	size_t start = 0, end = 0, step;
	uint32_t point;

	for (size_t at = 0; (step = utf8_decode(slice_skip(text, at), &point)) > 0; at += step) {
		if (words_is_space(point))
			continue;
		if (end == 0)
			start = at;
		end = at + step;
	}
	return slice_skip(slice_head(text, end), start);
}

static bool
scalar_fits(const struct node *patterns, const json_t *value, bool loosely)
{
	autobuf struct buf text = { 0 };

	if (json_is_string(value))
		return fits(patterns, loosely ? trimmed(json_slice(value)) : json_slice(value),
		            loosely);
	if (!json_is_number(value) && !json_is_boolean(value))
		return false;
	json_append(&text, value);
	return fits(patterns, buf_slice(&text), loosely);
}

/* Doubt counts against the call: one item of a list can stop it, but all must fit to allow it. */
static bool
value_fits(const struct node *patterns, const json_t *value, bool loosely)
{
	size_t fitting = 0;

	if (!json_is_array(value))
		return scalar_fits(patterns, value, loosely);
	for (size_t i = 0; i < json_array_size(value); i++)
		fitting += scalar_fits(patterns, json_array_get(value, i), loosely);
	return fitting > 0 && (loosely || fitting == json_array_size(value));
}

static void
add_bare(struct buf *out, struct slice name)
{
	struct slice word;

	while (slice_split(&name, '_', &word))
		add_folded(out, word);
}

/* OpenClaw takes snake_case for camelCase. */
static bool
same_param(struct slice one, struct slice other)
{
	autobuf struct buf bare_one = { 0 };
	autobuf struct buf bare_other = { 0 };

	add_bare(&bare_one, one);
	add_bare(&bare_other, other);
	return strcmp(buf_str(&bare_one), buf_str(&bare_other)) == 0;
}

/* As with a list, any spelling of a param can stop a call. To allow it, all must fit. */
static bool
param_fits(const struct node *patterns, json_t *value, struct slice dotted, bool loosely)
{
	size_t spellings = 0, fitting = 0;
	struct slice key;
	const char *name;
	json_t *member;

	if (!slice_split(&dotted, '.', &key))
		return value_fits(patterns, value, loosely);
	json_object_foreach (value, name, member) {
		if (!same_param(slice_of(name), key))
			continue;
		spellings++;
		fitting += param_fits(patterns, member, dotted, loosely);
	}
	if (loosely)
		return fitting > 0;
	return fitting == spellings && json_object_getn(value, key.ptr, key.len);
}

static bool
flag_fits(const struct node *condition, bool value)
{
	bool wanted = value;
	struct error checked_at_load;

	return node_bool(condition, &wanted, &checked_at_load) && wanted == value;
}

static bool
matches(const struct tool_rule *rule, const struct tool_call *call)
{
	const struct node *args = node_get(rule->match, "args");
	/* OpenClaw often ignores case and outer space, so a rule that stops a call must too. */
	bool loosely = rule->decision != DECISION_ALLOW;

	if (!fits(node_get(rule->match, "tool"), slice_of(call->tool), true) ||
	    !fits(node_get(rule->match, "agent"), slice_of(call->agent), true) ||
	    !fits(node_get(rule->match, "turn"), slice_of(turn_kind_names[call->turn]), false) ||
	    !fits(node_get(rule->match, "host"), slice_of(call->host), true) ||
	    !fits(node_get(rule->match, "path"), slice_of(call->path), loosely) ||
	    !flag_fits(node_get(rule->match, "untrusted"), call->untrusted != NULL) ||
	    !flag_fits(node_get(rule->match, "newRecipient"), call->new_recipient))
		return false;
	for (size_t i = 0; args && i < args->count; i++)
		if (!param_fits(&args->children[i], (json_t *)call->params,
		                slice_of(args->children[i].key), loosely))
			return false;
	return true;
}

const struct tool_rule *
tools_decide(const struct tool_rules *tools, const struct tool_call *call)
{
	for (size_t i = 0; i < tools->count; i++)
		if (matches(&tools->rules[i], call))
			return &tools->rules[i];
	return &tools->fallback;
}

bool
tools_bring_untrusted(const struct tool_rules *tools, const struct tool_call *call)
{
	return call->host ||
	       (tools->untrusted && fits(tools->untrusted, slice_of(call->tool), true));
}
