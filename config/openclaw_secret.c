/* Following OpenClaw's config to the gateway's secret: a string, a variable or a SecretRef. */
#include "base/file.h"
#include "config/openclaw.h"

#define CURE "put it in a file, and name that with `gatelatch init --upstream-token-file`"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct lookup {
	const struct openclaw *oc;
	const json_t *config;
	struct buf value;
	enum secret_place place;
};

static void
lookup_free(struct lookup *l)
{
	buf_wipe(&l->value);
}

/* A shell that is set up as gatelatch's client has one of our JWTs where the secret would be. */
static bool
is_jwt(const char *text)
{
	return slice_starts(slice_of(text), "eyJ") && strchr(text, '.') != strrchr(text, '.');
}

static bool
add_variable(struct lookup *l, const char *name)
{
	const json_t *block = json_object_get(l->config, "env");
	const char *value = getenv(name);
	enum secret_place place = PLACE_PROCESS;

	if (!value || !*value || is_jwt(value)) {
		place = PLACE_FILE;
		value = json_get_str(l->oc ? l->oc->dotenv : NULL, name)
		            ?: json_get_str(json_object_get(block, "vars"), name)
		            ?: json_get_str(block, name);
	}
	if (!value || !*value)
		return false;
	if (place > l->place)
		l->place = place;
	buf_puts(&l->value, value);
	return true;
}

static bool
need_variable(struct lookup *l, const char *name, struct error *err)
{
	return add_variable(l, name) ||
	       error_set(err, "it needs $%s, which is neither set nor in %s/.env; set it, or " CURE,
	                 name, l->oc->state);
}

/* "$NAME" alone, or text in which ${NAME} is replaced and $${NAME} is not. */
static bool
add_template(struct lookup *l, const char *text, struct error *err)
{
	if (text[0] == '$' && text[1] >= 'A' && text[1] <= 'Z' &&
	    strspn(&text[1], NAME_CHARACTERS) == strlen(&text[1]))
		return need_variable(l, &text[1], err);

	for (size_t at = 0; text[at]; at++) {
		size_t open = at + (slice_starts(slice_of(&text[at]), "$${") ? 1 : 0);
		bool opens = slice_starts(slice_of(&text[open]), "${");
		size_t len = opens ? strspn(&text[open + 2], NAME_CHARACTERS) : 0;

		if (len == 0 || text[open + 2 + len] != '}') {
			buf_putc(&l->value, text[at]);
			continue;
		}

		autofree char *name = slice_dup(slice_at(&text[open + 2], len));

		if (open > at)
			buf_printf(&l->value, "${%s}", name);
		else if (!need_variable(l, name, err))
			return false;
		at = open + 2 + len;
	}
	return true;
}

/* RFC 6901. */
static const json_t *
follow_pointer(const json_t *value, const char *pointer)
{
	struct slice rest = slice_skip(slice_of(pointer), 1), step;
	uint64_t index;

	while (slice_split(&rest, '/', &step)) {
		autobuf struct buf key = { 0 };

		for (size_t i = 0; i < step.len; i++)
			if (step.ptr[i] == '~' && i + 1 < step.len)
				buf_putc(&key, step.ptr[++i] == '1' ? '/' : '~');
			else
				buf_putc(&key, step.ptr[i]);
		value = json_is_array(value) && slice_to_u64(step, &index)
		            ? json_array_get(value, index)
		            : json_object_get(value, buf_str(&key));
	}
	return value;
}

static bool
add_file(struct lookup *l, const char *alias, const char *id, struct error *err)
{
	const json_t *provider = json_object_get(json_at(l->config, "secrets.providers"), alias);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!json_get_str(provider, "path"))
		return error_set(err, "secrets.providers.%s names no path", alias);

	autofree char *path = openclaw_path(l->oc, json_get_str(provider, "path"));

	if (!file_read_text(path, OPENCLAW_MAX_FILE, &text, err))
		return false;
	l->place = PLACE_FILE;
	if (json_member_is(provider, "mode", "singleValue")) {
		buf_add(&l->value, buf_slice(&text));
		return true;
	}

	/* The parser's own message could quote the file. */
	json_auto_t *secrets = json_parse(buf_slice(&text), err);
	const json_t *value = follow_pointer(secrets, id);

	if (!json_is_string(value))
		return error_set(err, "%s is not JSON with a string at %s", path, id);
	buf_add(&l->value, json_slice(value));
	return true;
}

static bool
add_reference(struct lookup *l, const json_t *reference, struct error *err)
{
	const char *source = json_get_str(reference, "source"), *id = json_get_str(reference, "id");

	if (!source || !id)
		return error_set(err, "it is neither a string nor a SecretRef");
	if (strcmp(source, "env") == 0)
		return need_variable(l, id, err);
	if (strcmp(source, "file") == 0)
		return add_file(l, json_get_str(reference, "provider") ?: "default", id, err);
	return error_set(err, "gatelatch does not read a SecretRef of source \"%s\"; " CURE,
	                 source);
}

/* Passes with an empty value if this kind of secret is not set at all. */
static bool
look_up(struct lookup *l, bool password, struct error *err)
{
	const char *key = password ? "gateway.auth.password" : "gateway.auth.token";
	const json_t *written = json_at(l->config, key);
	const char *text = json_string_value(written);

	if (!l->oc || !written || json_is_null(written) ||
	    (text && slice_trim(slice_of(text)).len == 0)) {
		add_variable(l, password ? "OPENCLAW_GATEWAY_PASSWORD" : "OPENCLAW_GATEWAY_TOKEN");
		return true;
	}
	if (text ? add_template(l, text, err) : add_reference(l, written, err))
		return true;
	return error_wrap(err, "%s: %s", l->oc->path, key);
}

bool
openclaw_secret(const struct openclaw *oc, struct secret *out, enum secret_place *place,
                struct error *err)
{
	CLEANUP(lookup_free) struct lookup l = { .oc = oc, .config = oc ? oc->config : NULL };
	const char *mode = json_str_at(l.config, "gateway.auth.mode");
	const char *name = oc ? oc->path : "the environment";
	bool password =
	    mode ? strcmp(mode, "token") != 0 : !json_at(l.config, "gateway.auth.token");

	if (mode && strcmp(mode, "none") == 0)
		return error_set(err,
		                 "%s: gateway.auth.mode is \"none\", so anyone can go round "
		                 "gatelatch; set it to \"token\", with a gateway.auth.token",
		                 name);
	if (mode && password && strcmp(mode, "password") != 0 && strcmp(mode, "trusted-proxy") != 0)
		return error_set(err, "%s: gateway.auth.mode should be \"token\" or \"password\"",
		                 name);
	if (!look_up(&l, password, err))
		return false;
	if (!mode && l.value.len == 0) {
		password = !password;
		if (!look_up(&l, password, err))
			return false;
	}
	if (l.value.len == 0)
		return error_set(err, "%s has no gateway %s; " CURE, name,
		                 password ? "password" : "token");
	if (place)
		*place = l.place;
	return secret_set(out, buf_slice(&l.value), password, err) || error_wrap(err, "%s", name);
}
