#include "config/secret.h"

#include "base/file.h"
#include "base/text.h"
#include "config/dotenv.h"
#include "config/openclaw.h"

#define MAX_SECRET 4096
#define MAX_SECRET_FILE ((size_t)64 << 10)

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

/* The file may also be the .env or systemd EnvironmentFile that the gateway itself is given. */
static bool
read_file(const struct secret_source *source, struct secret *out, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!file_read_text(source->where, MAX_SECRET_FILE, &text, err))
		return false;

	json_auto_t *variables = dotenv_parse(buf_slice(&text));
	const json_t *named = json_object_get(
	    variables, source->password ? "OPENCLAW_GATEWAY_PASSWORD" : "OPENCLAW_GATEWAY_TOKEN");

	return secret_set(out, named ? json_slice(named) : buf_slice(&text), source->password,
	                  err) ||
	       error_wrap(err, "%s", source->where);
}

static bool
read_variable(const struct secret_source *source, struct secret *out, struct error *err)
{
	const char *value = getenv(source->where);

	if (!value)
		return error_set(err, "$%s, which should hold the gateway's secret, is not set",
		                 source->where);
	return secret_set(out, slice_of(value), source->password, err) ||
	       error_wrap(err, "$%s", source->where);
}

bool
secret_read(const struct secret_source *source, struct secret *out, struct error *err)
{
	if (source->origin == SECRET_FILE)
		return read_file(source, out, err);
	if (source->origin == SECRET_ENVIRONMENT)
		return read_variable(source, out, err);

	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(source->where, err);

	return oc && openclaw_secret(oc, out, NULL, err);
}
