#include "config/dotenv.h"

#include "base/text.h"

static struct slice
unquote(struct slice value)
{
	struct slice inner = NO_SLICE;

	if (slice_starts(value, "\"") || slice_starts(value, "'") || slice_starts(value, "`")) {
		struct slice rest = slice_skip(value, 1);

		if (slice_split(&rest, value.ptr[0], &inner) && inner.len < value.len - 1)
			return inner;
	}
	slice_split(&value, '#', &inner);
	return slice_trim(inner);
}

json_t *
dotenv_parse(struct slice text)
{
	json_t *values = json_object();
	struct slice line, name;

	while (slice_split(&text, '\n', &line)) {
		line = slice_trim(line);
		if (slice_starts(line, "export "))
			line = slice_skip(line, strlen("export "));
		if (slice_starts(line, "#") || !slice_has(line, SLICE("=")) || !utf8_valid(line))
			continue;
		slice_split(&line, '=', &name);
		name = slice_trim(name);
		json_object_setn_new(values, name.ptr, name.len,
		                     json_text(unquote(slice_trim(line))));
	}
	return values;
}
