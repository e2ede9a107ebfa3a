#include "base/json_patch.h"

json_t *
json_patch_between(json_t *before, json_t *after)
{
	json_t *patch = json_object(), *value;
	const char *key;

	json_object_foreach (before, key, value)
		if (!json_object_get(after, key))
			json_object_set_new(patch, key, json_null());
	json_object_foreach (after, key, value) {
		json_t *old = json_object_get(before, key);

		if (json_equal(old, value))
			continue;
		json_object_set_new(patch, key,
		                    json_is_object(old) && json_is_object(value)
		                        ? json_patch_between(old, value)
		                        : json_deep_copy(value));
	}
	return patch;
}

json_t *
json_replay(json_t *base, json_t *before, json_t *after)
{
	json_t *result = json_is_object(base) ? json_copy(base) : json_object(), *value;
	const char *key;

	json_object_foreach (before, key, value)
		if (!json_object_get(after, key))
			json_object_del(result, key);
	json_object_foreach (after, key, value) {
		json_t *old = json_object_get(before, key);

		if (json_equal(old, value))
			continue;
		json_object_set_new(result, key,
		                    json_is_object(old) && json_is_object(value)
		                        ? json_replay(json_object_get(base, key), old, value)
		                        : json_incref(value));
	}
	return result;
}
