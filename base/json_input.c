#include "base/json_input.h"

/* Never too few, for as much of the text as is valid. */
static size_t
count_values(struct slice text)
{
	size_t count = 1;
	bool quoted = false;

	for (size_t i = 0; i < text.len; i++) {
		char c = text.ptr[i];

		if (c == '\\')
			i++;
		else if (c == '"')
			quoted = !quoted;
		else if (!quoted)
			count += c == ',' || c == '[' || c == '{';
	}
	return count;
}

json_t *
json_parse_input(struct slice text, struct error *err)
{
	if (count_values(text) <= JSON_INPUT_VALUES)
		return json_parse(text, err);
	error_set(err, "the JSON has too many values (the limit is %d); send it in parts",
	          JSON_INPUT_VALUES);
	return NULL;
}
