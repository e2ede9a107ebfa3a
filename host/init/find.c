/* Where the gateway listens, and where its secret is. */
#include "host/init/steps.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "config/openclaw.h"
#include "config/secret_source.h"

void
found_free(struct found *found)
{
	free(found->url);
	free(found->openclaw_path);
	free(found->secret_file);
	secret_wipe(&found->secret);
}

static bool
is_stdin(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

bool
init_read_secret(const struct init_options *options, struct secret *out, struct error *err)
{
	autofree char *path = path_absolute(options->secret_file);
	CLEANUP(buf_wipe) struct buf text = { 0 };
	/* Under sudo the pipe is another user's, and cannot be opened again by its name. */
	bool read =
	    is_stdin(options->secret_file)
	        ? fd_read_all(STDIN_FILENO, OPENCLAW_MAX_FILE, &text, err) &&
	              secret_set(out, buf_slice(&text), options->password, err)
	        : secret_read(&(struct secret_source){ SECRET_FILE, path, options->password }, out,
	                      err);

	if (!read)
		strcpy(err->reason, REASON_CONFIG);
	return read;
}

static bool
use_secret_file(const struct init_options *options, struct found *found, struct error *err)
{
	struct stat status;

	found->secret_file = path_absolute(options->secret_file);
	/* A pipe or a descriptor, as from <(pass show gateway), is gone when the daemon starts. */
	found->copy = is_stdin(options->secret_file) ||
	              path_within(found->secret_file, "/dev/fd") ||
	              (stat(found->secret_file, &status) == 0 && !S_ISREG(status.st_mode));
	return init_read_secret(options, &found->secret, err);
}

static bool
find_secret(const struct init_options *options, const struct openclaw *oc, struct found *found,
            struct error *err)
{
	enum secret_place place;

	if (options->secret_file) {
		if (!use_secret_file(options, found, err))
			return false;
	} else if (openclaw_secret(oc, &found->secret, &place, &found->problem)) {
		found->copy = place == PLACE_PROCESS;
	} else if (!oc) {
		error_set(&found->problem,
		          "found no OpenClaw config at %s, and no $OPENCLAW_GATEWAY_TOKEN",
		          found->openclaw_path);
	}
	if (found->copy) {
		free(found->secret_file);
		found->secret_file = xstrdup(SECRET_COPY);
	}
	return true;
}

static bool
check_reachable(const struct openclaw *oc, struct error *err)
{
	const json_t *port = json_at(oc->config, "gateway.port");

	if (port && (json_integer_value(port) < 1 || json_integer_value(port) > UINT16_MAX))
		return error_as(
		    err, REASON_CONFIG,
		    "%s: gateway.port is not a number from 1 to 65535; correct it, or give "
		    "--upstream",
		    oc->path);
	if (json_is_true(json_at(oc->config, "gateway.tls.enabled")))
		return error_as(
		    err, REASON_CONFIG,
		    "%s: gatelatch reaches its gateway over loopback, without TLS; turn "
		    "gateway.tls off, and give the certificate to gatelatch's listener",
		    oc->path);
	return true;
}

bool
init_find(const struct init_options *options, struct found *found, struct error *err)
{
	CLEANUP(openclaw_cleanup) struct openclaw *oc = NULL;
	/* A config that nobody named may be another gateway's than the one that the flags name. */
	bool described = options->upstream && options->secret_file;

	if (!described || options->openclaw_config || getenv("OPENCLAW_CONFIG_PATH")) {
		found->openclaw_path = openclaw_find(options->openclaw_config);
		oc = openclaw_load(found->openclaw_path, err);
		if (!oc && (options->openclaw_config || (!described && err->errnum != ENOENT)))
			return false;
	}
	if (!options->upstream && oc && !check_reachable(oc, err))
		return false;
	found->url = options->upstream ? xstrdup(options->upstream)
	                               : xasprintf("ws://127.0.0.1:%u", openclaw_port(oc));
	if (!find_secret(options, oc, found, err))
		return false;
	if (!oc && found->secret_file)
		free(TAKE(found->openclaw_path));
	return true;
}
