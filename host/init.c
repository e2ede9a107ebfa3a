#include "host/init.h"

#include <grp.h>
#include <sys/stat.h>

#include "audit/store.h"
#include "base/embed.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "host/site.h"
#include "policies/config/openclaw.h"
#include "scopes/tokens.h"

#define SECRET_COPY "keys/upstream.secret"

EMBED(config_template, "host/gatelatch.yaml")
EMBED(policy_template, "host/policy.yaml")

/* The gateway, as the flags and this machine describe it. */
struct found {
	char *url;
	char *openclaw_path; /* NULL if there is none to name */
	char *secret_file;   /* NULL if the secret is read through openclaw_path */
	struct secret secret;
	bool copy;            /* the secret cannot be read again, so secret_file is ours to write */
	struct error problem; /* why there is no secret */
};

static void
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

static bool
read_given_secret(const struct init_options *options, struct secret *out, struct error *err)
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
	return read_given_secret(options, &found->secret, err);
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

static bool
find_gateway(const struct init_options *options, struct found *found, struct error *err)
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

/* JSON's quoting is also YAML's. */
static void
add_scalar(struct buf *out, const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	                            "0123456789/._-:";
	struct slice whole = slice_of(text);

	if (whole.len > 0 && strspn(text, plain) == whole.len && !strchr("-:", text[0]) &&
	    !slice_ends(whole, ":") && !slice_is_nocase(whole, "null"))
		buf_puts(out, text);
	else
		emit_quoted(out, whole);
}

static void
add_upstream(struct buf *out, const struct found *found)
{
	buf_puts(out, "  url: ");
	add_scalar(out, found->url);
	if (found->openclaw_path) {
		buf_puts(out, "\n  openclawConfig: ");
		add_scalar(out, found->openclaw_path);
	}
	if (found->secret_file) {
		buf_puts(out, found->secret.password ? "\n  passwordFile: " : "\n  tokenFile: ");
		add_scalar(out, found->secret_file);
	}
}

static void
add_field(struct buf *out, struct slice field, const struct init_options *options,
          const struct found *found)
{
	autofree char *self = site_user();
	autofree char *sockets = options->sockets ? path_absolute(options->sockets) : NULL;

	if (slice_is(field, "upstream"))
		add_upstream(out, found);
	else if (slice_is(field, "listen"))
		add_scalar(out, options->listen ?: DEFAULT_LISTEN);
	else if (slice_is(field, "console"))
		add_scalar(out, options->console ?: DEFAULT_CONSOLE);
	else if (slice_is(field, "sockets"))
		add_scalar(out, sockets ?: options->gateway_user ? SYSTEM_SOCKETS : ".");
	else if (slice_is(field, "agents"))
		add_scalar(out, options->gateway_user ?: self);
	else
		add_scalar(out, self);

	if (!slice_is(field, "approvers"))
		return;
	for (size_t i = 0; i < json_array_size(options->approvers); i++) {
		buf_puts(out, ", ");
		add_scalar(out, json_string_value(json_array_get(options->approvers, i)));
	}
}

/* In the template, every second stretch between at signs names a field. */
static void
render(struct buf *out, const struct init_options *options, const struct found *found)
{
	struct slice rest = config_template(), part;

	for (bool field = false; slice_split(&rest, '@', &part); field = !field)
		if (field)
			add_field(out, part, options, found);
		else
			buf_add(out, part);
}

static bool
create_if_missing(const char *path, struct slice text, struct error *err)
{
	return file_create(path, text, 0600, err) || err->errnum == EEXIST;
}

static bool
write_config(const char *home, struct slice text, const struct found *found, struct error *err)
{
	autofree char *path = path_join(home, CONFIG_FILE);
	autofree char *backup = xasprintf("%s.old", path);
	autofree char *copy = path_join(home, SECRET_COPY);
	autofree char *keys = path_parent(copy);
	autobuf struct buf old = { 0 };

	if (!folder_make(home, 0700, err) || !folder_make(keys, 0700, err))
		return false;
	if (found->copy && !file_replace(copy, buf_slice(&found->secret.value), 0600, err))
		return false;
	if (!file_read(path, OPENCLAW_MAX_FILE, &old, err))
		return err->errnum == ENOENT && file_create(path, text, 0600, err);
	return slice_eq(buf_slice(&old), text) ||
	       (file_replace(backup, buf_slice(&old), 0600, err) &&
	        file_replace(path, text, 0600, err));
}

static struct config *
new_config(const struct init_options *options, struct found *found, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (!find_gateway(options, found, err))
		return NULL;
	render(&text, options, found);

	CLEANUP(config_cleanup)
	struct config *config = config_parse(options->home, buf_slice(&text), err);

	if (!config)
		error_wrap(err, "nothing was written, since it would not load");
	else if (!options->dry_run && !write_config(options->home, buf_slice(&text), found, err))
		return NULL;
	return TAKE(config);
}

static bool
same_path(const char *given, const char *kept)
{
	autofree char *path = given ? path_absolute(given) : NULL;

	return !path || (kept && strcmp(path, kept) == 0);
}

/* One that came through a pipe was copied, so its path says nothing. */
static bool
same_secret(const struct init_options *options, const struct config *config)
{
	CLEANUP(secret_wipe) struct secret given = { 0 };
	CLEANUP(secret_wipe) struct secret kept = { 0 };
	struct error ignored;

	if (same_path(options->secret_file, config->upstream.secret.where))
		return true;
	return slice_ends(slice_of(config->upstream.secret.where), "/" SECRET_COPY) &&
	       read_given_secret(options, &given, &ignored) &&
	       secret_read(&config->upstream.secret, &kept, &ignored) &&
	       slice_eq(buf_slice(&given.value), buf_slice(&kept.value));
}

static bool
has_right(const struct config *config, const char *name, enum right right)
{
	const struct group *group = name && name[0] == '%' ? getgrnam(&name[1]) : NULL;
	uid_t uid;

	if (group)
		return config_rights(config, (uid_t)-1, group->gr_gid) & right;
	return !name ||
	       (config_find_user(name, &uid) && config_rights(config, uid, NO_GROUP) & right);
}

/* The first flag that asks for something other than the file has, or NULL. */
static const char *
contradiction(const struct init_options *options, const struct config *config)
{
	if (options->upstream && strcmp(options->upstream, config->upstream.url) != 0)
		return "--upstream";
	if (!same_secret(options, config))
		return options->password ? "--upstream-password-file" : "--upstream-token-file";
	if (!same_path(options->openclaw_config, config->upstream.openclaw_config))
		return "--openclaw-config";
	if (options->listen && strcmp(options->listen, config->listen.endpoint.text) != 0)
		return "--listen";
	if (options->console && strcmp(options->console, config->console.endpoint.text) != 0)
		return "--console";
	if (!same_path(options->sockets, config->sockets))
		return "--sockets";
	if (!has_right(config, options->gateway_user, RIGHT_AGENT))
		return "--gateway-user";
	for (size_t i = 0; i < json_array_size(options->approvers); i++)
		if (!has_right(config, json_string_value(json_array_get(options->approvers, i)),
		               RIGHT_APPROVE))
			return "--approver";
	return NULL;
}

static struct config *
kept_config(const struct init_options *options, struct found *found, struct error *err)
{
	CLEANUP(config_cleanup) struct config *config = config_load(options->home, err);
	const char *flag = config ? contradiction(options, config) : NULL;

	if (flag)
		error_as(err, REASON_USAGE,
		         "%s/" CONFIG_FILE " exists, and differs from %s; edit it, or add --force "
		         "to write it again",
		         config->home, flag);
	if (!config || flag)
		return NULL;
	if (secret_read(&config->upstream.secret, &found->secret, &found->problem))
		found->problem.text[0] = '\0';
	return TAKE(config);
}

static void
set_text(json_t *report, const char *key, const char *text)
{
	if (text && *text)
		json_object_set_new(report, key, json_text(slice_of(text)));
}

static json_t *
describe(const struct config *config, const struct found *found, bool created)
{
	bool usable = found->secret.value.len > 0;
	json_t *report = json_pack("{sbsb}", "created", created, "found", usable);
	autofree char *path = path_join(config->home, CONFIG_FILE);

	set_text(report, "home", config->home);
	set_text(report, "config", path);
	set_text(report, "policy", config->policy);
	set_text(report, "upstream", config->upstream.url);
	set_text(report, "openclawConfig", config->upstream.openclaw_config);
	set_text(report, "listen", config->listen.endpoint.text);
	set_text(report, "console", config->console.endpoint.text);
	if (usable) {
		set_text(report, "auth", found->secret.password ? "password" : "token");
		set_text(report, "secretSource", config->upstream.secret.where);
	} else {
		set_text(report, "problem", found->problem.text);
	}
	return report;
}

json_t *
host_init(const struct init_options *options, struct error *err)
{
	autofree char *path = path_join(options->home, CONFIG_FILE);
	bool fresh = options->force || access(path, F_OK) != 0;
	CLEANUP(found_free) struct found found = { 0 };
	CLEANUP(config_cleanup)
	struct config *config =
	    fresh ? new_config(options, &found, err) : kept_config(options, &found, err);

	if (!config)
		return NULL;
	if (!options->dry_run &&
	    !(create_if_missing(config->policy, policy_template(), err) &&
	      store_create(config->home, err) && tokens_create(config->home, err)))
		return NULL;
	return describe(config, &found, fresh && !options->dry_run);
}
