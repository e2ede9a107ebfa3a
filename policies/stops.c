#include "policies/stops.h"

#include "policies/params.h"

static bool fits(const struct node *pattern, struct slice value);

static bool
members_fit(const struct node *pattern, struct slice object)
{
	struct slice cursor = object, key, value;
	size_t unmatched = 0;

	if (scan_type(object) != SCAN_OBJECT)
		return false;
	while (scan_member(&cursor, &key, &value))
		unmatched++;
	for (size_t i = 0; i < pattern->count; i++) {
		value = scan_get(object, pattern->children[i].key);
		if (!fits(&pattern->children[i], value))
			return false;
		unmatched -= value.ptr != NULL;
	}
	return unmatched == 0;
}

static bool
fits(const struct node *pattern, struct slice value)
{
	if (pattern->kind == NODE_MAP)
		return members_fit(pattern, value);
	if (pattern->kind != NODE_TEXT)
		return false;
	if (strcmp(pattern->text, "any") == 0)
		return scan_type(value) < SCAN_ARRAY;
	return value.ptr && slice_is(value, pattern->text);
}

bool
policy_only_stops(const struct policy *policy, struct slice method, struct slice params)
{
	const struct group *group = index_find(&policy->catalog->stops, method);

	return group && group->only && members_fit(group->only, params);
}
