#include "cli/history/shared.h"

#include "base/text.h"
#include "base/when.h"

bool
set_version(json_t *params, const char *key, const char *typed, struct error *err)
{
	struct slice text = slice_trim(slice_of(typed));
	struct when when;
	uint64_t number;

	if (!typed)
		return true;
	if (slice_starts(text, "v"))
		text = slice_skip(text, 1);
	if (slice_to_u64(text, &number) || slice_is(text, "approved") ||
	    slice_is(text, "current")) {
		json_object_set_new(params, key, json_text(text));
		return true;
	}
	if (!when_parse(slice_of(typed), clock_now(), &when, err))
		return error_wrap(err, "a version is " VERSION_HELP);
	/* A day means how things stood at its end. */
	json_object_set_new(params, key, json_string(clock_format(when.last).text));
	return true;
}

json_t *
call_history(const struct cli *cli, const char *op, json_t *params, struct error *err)
{
	json_t *result = cli_call(cli, op, json_incref(params), err);

	if (json_get_str(result, "stale"))
		cli_say("This may be out of date: %s", json_get_str(result, "stale"));
	return result;
}

void
print_diff(const json_t *result, const char *from, const char *to)
{
	const char *resource = json_get_str(result, "resource");
	autobuf struct buf text = { 0 };
	autobuf struct buf name = { 0 };

	/* The agent chooses a note's name, and a job's. */
	text_show(&name, slice_of(resource));
	if (json_get_str(result, "name")) {
		buf_putc(&name, ' ');
		text_show(&name, json_slice(json_object_get(result, "name")));
	}
	buf_printf(&text, "--- %s\t%s\n+++ %s\t%s\n", buf_str(&name), from, buf_str(&name), to);
	buf_add(&text, json_slice(json_object_get(result, "diff")));
	cli_show(buf_slice(&text));
}
