#include "gateway/oauth/form.h"

#include "base/encode.h"
#include "base/text.h"

#define FORM_MAX_LEN 65536

static bool
decode(struct buf *out, struct slice text)
{
	struct slice word;

	while (slice_split(&text, '+', &word)) {
		if (!percent_decode(out, word))
			return false;
		buf_puts(out, text.ptr ? " " : "");
	}
	return strlen(buf_str(out)) == out->len && utf8_valid(buf_slice(out));
}

static bool
add_pair(json_t *form, struct slice pair, struct error *err)
{
	autobuf struct buf name = { 0 };
	autobuf struct buf value = { 0 };
	struct slice head = NO_SLICE;

	slice_split(&pair, '=', &head);
	if (!decode(&name, head) || !decode(&value, pair))
		return error_as(err, REASON_USAGE,
		                "the form has a bad %%-escape, a NUL or bad UTF-8");
	if (value.len == 0)
		return true;
	if (json_object_get(form, buf_str(&name)))
		return error_as(err, REASON_USAGE, "the form repeats a parameter");
	json_object_set_new(form, buf_str(&name), json_string(value.data));
	return true;
}

json_t *
form_parse(struct slice body, struct error *err)
{
	json_auto_t *form = json_object();
	struct slice pair;

	if (body.len > FORM_MAX_LEN) {
		error_fill(err, REASON_USAGE, 0, "the form is longer than %d bytes", FORM_MAX_LEN);
		return NULL;
	}
	while (slice_split(&body, '&', &pair)) {
		if (!add_pair(form, pair, err))
			return NULL;
	}
	return json_incref(form);
}
