#include "host/harden/revert.h"

static bool
same(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

static bool
holds(const json_t *array, const json_t *item)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_equal(json_array_get(array, i), item))
			return true;
	return false;
}

static json_t *
revert_object(json_t *now, json_t *before, json_t *after)
{
	json_t *result = json_object(), *value;
	const char *key;

	json_object_foreach (now, key, value) {
		value =
		    json_revert(value, json_object_get(before, key), json_object_get(after, key));
		if (value)
			json_object_set_new(result, key, value);
	}
	return result;
}

/* The item with the same `id` as this one, or NULL. */
static json_t *
namesake(const json_t *array, const json_t *item)
{
	const json_t *id = json_object_get(item, "id");

	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_equal(json_object_get(json_array_get(array, i), "id"), id))
			return json_array_get(array, i);
	return NULL;
}

/* Hardening adds items, and edits those that have an id, as in `agents.list`. */
static json_t *
revert_array(json_t *now, json_t *before, json_t *after)
{
	json_t *result = json_array(), *item;
	size_t i;

	json_array_foreach (now, i, item) {
		json_t *was = namesake(before, item), *became = namesake(after, item);

		if (was && became)
			json_array_append_new(result, json_revert(item, was, became));
		else if (holds(before, item) || !holds(after, item))
			json_array_append(result, item);
	}
	return result;
}

json_t *
json_revert(json_t *now, json_t *before, json_t *after)
{
	json_t *result;

	if (same(now, after))
		return json_incref(before);
	if (json_is_object(now) && json_is_object(after))
		result = revert_object(now, before, after);
	else if (json_is_array(now) && json_is_array(after))
		result = revert_array(now, before, after);
	else
		return json_incref(now);

	if (before || json_object_size(result) > 0 || json_array_size(result) > 0)
		return result;
	json_decref(result);
	return NULL;
}
