#include "config/secret.h"

#include "base/text.h"

#define MAX_SECRET 4096

void
secret_wipe(struct secret *secret)
{
	buf_wipe(&secret->value);
	*secret = (struct secret){ 0 };
}

bool
secret_set(struct secret *out, struct slice text, bool password, struct error *err)
{
	const char *noun = password ? "password" : "token";
	CLEANUP(buf_wipe) struct buf shown = { 0 };

	text = slice_trim(text);
	if (text.len == 0)
		return error_set(err, "the gateway's %s is empty", noun);
	if (slice_has(text, SLICE("\n")))
		return error_set(err, "expected the gateway's %s alone, on one line", noun);
	if (text.len > MAX_SECRET)
		return error_set(err, "the gateway's %s is longer than %d bytes", noun, MAX_SECRET);
	text_show(&shown, text);
	if (!slice_eq(buf_slice(&shown), text))
		return error_set(err,
		                 "the gateway's %s holds an invisible character, or is not UTF-8; "
		                 "copy it again",
		                 noun);
	secret_wipe(out);
	buf_add(&out->value, text);
	out->password = password;
	return true;
}
