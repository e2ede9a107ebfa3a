#include "base/json_path.h"

json_t *
json_at(const json_t *root, const char *path)
{
	struct slice rest = slice_of(path), key;
	json_t *value = NULL;

	for (; slice_split(&rest, '.', &key); root = value)
		value = json_object_getn(root, key.ptr, key.len);
	return value;
}

const char *
json_str_at(const json_t *root, const char *path)
{
	struct slice text = json_slice(json_at(root, path));

	return text.ptr && strlen(text.ptr) == text.len ? text.ptr : NULL;
}

bool
json_has_str(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);

		if (json_is_string(item) && slice_is(json_slice(item), text))
			return true;
	}
	return false;
}
