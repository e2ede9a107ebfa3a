#include "config/secret_source.h"

#include "base/file.h"
#include "config/dotenv.h"
#include "config/openclaw.h"

#define MAX_SECRET_FILE ((size_t)64 << 10)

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
