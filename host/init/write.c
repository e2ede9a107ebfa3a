/* A new gatelatch.yaml, from its template. */
#include "host/init/steps.h"

#include "base/embed.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "config/openclaw.h"
#include "host/site.h"

EMBED(config_template, "host/gatelatch.yaml")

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

struct config *
init_write(const struct init_options *options, const struct found *found, struct error *err)
{
	autobuf struct buf text = { 0 };

	render(&text, options, found);

	CLEANUP(config_cleanup)
	struct config *config = config_parse(options->home, buf_slice(&text), err);

	if (!config)
		error_wrap(err, "nothing was written, since it would not load");
	else if (!options->dry_run && !write_config(options->home, buf_slice(&text), found, err))
		return NULL;
	return TAKE(config);
}
