/* Reaching into nested JSON. Results are borrowed, and NULL where a step is missing. */
#pragma once

#include "base/json.h"

/* path is keys joined by dots, so no key in it can hold one. */
json_t *json_at(const json_t *root, const char *path);
/* NULL unless it is a string without a NUL. */
const char *json_str_at(const json_t *root, const char *path);

/* Whether array holds this string. */
bool json_has_str(const json_t *array, const char *text);
