#include "gateway/upstream/rotate.h"

#include <fcntl.h>

#include "audit/store.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/file.h"
#include "base/json_path.h"
#include "base/path.h"
#include "base/random.h"
#include "config/openclaw.h"
#include "config/secret_source.h"
#include "gateway/upstream/inner.h"
#include "policies/merge.h"

#define SECRET_BYTES 32
#define MAX_SECRET_FILE ((size_t)64 << 10)
/* Long enough for a gateway that restarts over the change. */
#define CONFIRM_MS MINUTE_MS

struct rotation {
	struct upstream *upstream;
	char *user;
	struct secret next;
	char *base_hash;
	bool sent; /* all that is left is to see the new secret work */
	struct timer timer;
	rotated_fn *done;
	void *ctx;
};

static char *
next_path(const struct upstream *upstream)
{
	return path_join(upstream->env.config->home, NEXT_SECRET_FILE);
}

static const char *
noun(const struct upstream *upstream)
{
	return upstream->secret.password ? "password" : "token";
}

bool
rotation_read_next(const struct upstream *upstream, struct secret *out)
{
	autofree char *path = next_path(upstream);
	struct error ignored;

	return secret_read(&(struct secret_source){ SECRET_FILE, path, upstream->secret.password },
	                   out, &ignored);
}

static void
emit_event(struct buf *out, const char *event, const char *user, const char *message)
{
	emit_str(out, "event", event);
	emit_str(out, "user", user);
	emit_str(out, "message", message);
}

static void
record(const struct upstream *upstream, const char *event, const char *user, const char *message)
{
	autobuf struct buf members = { 0 };

	emit_event(&members, event, user, message);
	store_append(upstream->env.store, "daemon", buf_slice(&members));
}

static void
finish(struct rotation *rotation, const struct error *err)
{
	if (err)
		record(rotation->upstream, "rotation_failed", rotation->user, err->text);
	rotation->upstream->rotation = NULL;
	timer_stop(&rotation->timer);
	rotation->done(rotation->ctx, err);
	secret_wipe(&rotation->next);
	free(rotation->base_hash);
	free(rotation->user);
	free(rotation);
}

/* In place: a confined daemon may write this file, not its folder. The next one outlives it. */
static bool
replace_secret_file(const char *path, const struct secret *secret, struct error *err)
{
	autoclose int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0)
		return error_sys(err, "cannot write %s", path);
	return fd_write_all(fd, buf_slice(&secret->value), err) &&
	       fd_write_all(fd, SLICE("\n"), err) &&
	       (fsync(fd) == 0 || error_sys(err, "cannot write %s", path));
}

/* Once the next secret has opened a connection, it becomes the only one. */
static bool
promote(struct upstream *upstream, struct error *err)
{
	const struct secret_source *source = &upstream->env.config->upstream.secret;
	autofree char *path = next_path(upstream);

	if (source->origin == SECRET_FILE &&
	    !replace_secret_file(source->where, &upstream->secret, err))
		return error_wrap(err, "the gateway has its new %s, which stays in %s",
		                  noun(upstream), path);
	upstream->tries_next = false;
	upstream->rotated = true;
	unlink(path);
	record(upstream, "rotated", upstream->rotation ? upstream->rotation->user : NULL, NULL);
	return true;
}

void
rotation_connected(struct upstream *upstream)
{
	CLEANUP(secret_wipe) struct secret next = { 0 };
	struct error err;

	if (!rotation_read_next(upstream, &next) ||
	    !secret_eq(buf_slice(&next.value), buf_slice(&upstream->secret.value)))
		return;
	/* The patch's own answer may be just behind, and then settles it. */
	if (upstream->rotation && !upstream->rotation->sent)
		return;

	bool promoted = promote(upstream, &err);

	if (upstream->rotation)
		finish(upstream->rotation, promoted ? NULL : &err);
	else if (!promoted)
		daemon_warn("%s", err.text);
}

bool
rotation_refused(struct upstream *upstream)
{
	autofree char *path = next_path(upstream);

	upstream->tries_next = !upstream->tries_next && access(path, F_OK) == 0;
	secret_refresh(upstream);
	return upstream->tries_next;
}

static void
on_unconfirmed(void *ctx)
{
	struct rotation *rotation = ctx;
	struct error err;

	error_set(
	    &err,
	    "the gateway has not been seen to take its new %s, so the old one may still work. "
	    "Restart the gateway; gatelatch keeps both, and uses whichever it takes",
	    noun(rotation->upstream));
	finish(rotation, &err);
}

void
rotation_stop(struct upstream *upstream)
{
	if (upstream->rotation && upstream->rotation->sent)
		on_unconfirmed(upstream->rotation);
}

static json_t *
read_answer(const struct answer *answer, struct error *err)
{
	bool answered = answer->status == ANSWER_OK || answer->status == ANSWER_ERROR;
	json_auto_t *body = answered ? json_parse(answer->body, err) : NULL;

	if (answer->status == ANSWER_OK)
		return TAKE(body);
	error_set(
	    err, "nothing was changed: %.*s",
	    SLICE_ARG(answered ? json_slice(json_object_get(body, "message")) : answer->body));
	return NULL;
}

static void
on_patched(void *ctx, const struct answer *answer)
{
	struct rotation *rotation = ctx;
	struct upstream *upstream = rotation->upstream;
	struct error err;
	json_auto_t *result = read_answer(answer, &err);

	/* The change itself may be what closed the connection. */
	if (!result && answer->status != ANSWER_LOST) {
		finish(rotation, &err);
		return;
	}
	rotation->sent = true;
	timer_start(&rotation->timer, upstream->env.loop, CONFIRM_MS, on_unconfirmed, rotation);
	if (upstream->stopping)
		rotation_stop(upstream);
	else if (upstream->hello.len > 0)
		rotation_connected(upstream);
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct rotation *rotation = ctx;
	CLEANUP(buf_wipe) struct buf raw = { 0 };
	CLEANUP(buf_wipe) struct buf params = { 0 };

	if (err) {
		finish(rotation, err);
		return;
	}
	buf_puts(&raw, "{\"gateway\":{\"auth\":{");
	emit_slice(&raw, noun(rotation->upstream), buf_slice(&rotation->next.value));
	buf_puts(&raw, "}}}");
	buf_putc(&params, '{');
	emit_slice(&params, "raw", buf_slice(&raw));
	emit_str(&params, "baseHash", rotation->base_hash);
	buf_putc(&params, '}');
	caller_call(upstream_caller(rotation->upstream),
	            (struct outcall){ "config.patch", buf_slice(&params), NATIVE_ADMIN, on_patched,
	                              rotation, "config" },
	            no_obstacle);
}

/* One that an interrupted rotation left may be in the gateway's config, so it is used again. */
static bool
choose_next(struct rotation *rotation, struct error *err)
{
	autofree char *path = next_path(rotation->upstream);
	struct buf *value = &rotation->next.value;
	unsigned char bytes[SECRET_BYTES];

	if (rotation_read_next(rotation->upstream, &rotation->next))
		return true;
	random_bytes(bytes, sizeof(bytes));
	hex_encode(value, slice_at(bytes, sizeof(bytes)));
	explicit_bzero(bytes, sizeof(bytes));
	return file_replace(path, buf_slice(value), 0600, err);
}

static bool
is_written_out(const struct upstream *upstream, const json_t *payload, struct error *err)
{
	bool split = json_array_size(json_object_get(payload, "includedPaths")) > 0;
	const json_t *config =
	    split ? config_of_answer(payload) : json_object_get(payload, "parsed");
	const json_t *secret = json_object_get(json_at(config, "gateway.auth"), noun(upstream));

	return slice_is(json_slice(secret), CONFIG_REDACTED) ||
	       error_set(err,
	                 "the gateway's %s comes from its environment or a SecretRef, not from its "
	                 "config; change it there, and restart the gateway",
	                 noun(upstream));
}

static void
on_config(void *ctx, const struct answer *answer)
{
	struct rotation *rotation = ctx;
	const struct upstream_env *env = &rotation->upstream->env;
	autobuf struct buf members = { 0 };
	struct change change = { 0 };
	struct error err;
	json_auto_t *payload = read_answer(answer, &err);

	if (!payload || !is_written_out(rotation->upstream, payload, &err) ||
	    !choose_next(rotation, &err)) {
		finish(rotation, &err);
		return;
	}
	secret_hide(rotation->upstream, buf_slice(&rotation->next.value));
	rotation->base_hash = slice_dup(json_slice(json_object_get(payload, "hash")));
	emit_event(&members, "rotating", rotation->user, NULL);
	change_record(&change, "daemon", buf_slice(&members));
	store_commit(env->store, &change, on_recorded, rotation);
}

static bool
file_can_follow(const struct upstream *upstream, const char *path, struct error *err)
{
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (fd < 0)
		return error_sys(err, "the daemon must be able to write the new secret to %s",
		                 path);
	if (!file_read_text(path, MAX_SECRET_FILE, &text, err))
		return false;
	return secret_eq(slice_trim(buf_slice(&text)), buf_slice(&upstream->secret.value)) ||
	       error_set(err, "%s holds more than the gateway's %s; change it there by hand", path,
	                 noun(upstream));
}

/* Whether the daemon, once restarted, would find the new secret where it finds this one. */
static bool
source_can_follow(const struct upstream *upstream, struct error *err)
{
	const struct secret_source *source = &upstream->env.config->upstream.secret;
	CLEANUP(secret_wipe) struct secret secret = { 0 };
	enum secret_place place = PLACE_PROCESS;

	if (source->origin == SECRET_FILE)
		return file_can_follow(upstream, source->where, err);
	if (source->origin == SECRET_OPENCLAW) {
		CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(source->where, err);

		if (!oc || !openclaw_secret(oc, &secret, &place, err))
			return false;
	}
	return place == PLACE_CONFIG ||
	       error_set(err,
	                 "the gateway's %s comes from the environment or a SecretRef; change it "
	                 "there, and restart the gateway",
	                 noun(upstream));
}

void
upstream_rotate(struct upstream *upstream, const char *user, rotated_fn *done, void *ctx)
{
	struct error err;

	if (upstream->rotation) {
		error_set(&err, "another rotation is under way");
	} else if (upstream_ready(upstream, &err) && source_can_follow(upstream, &err)) {
		upstream->rotation = NEW(struct rotation);
		*upstream->rotation =
		    (struct rotation){ upstream, xstrdup(user), .done = done, .ctx = ctx };
		caller_call(upstream_caller(upstream),
		            (struct outcall){ "config.get", SLICE("{}"), NATIVE_READ, on_config,
		                              upstream->rotation },
		            no_obstacle);
		return;
	}
	done(ctx, &err);
}

bool
upstream_take_rotation(struct upstream *upstream)
{
	bool rotated = upstream->rotated;

	upstream->rotated = false;
	return rotated || upstream->rotation;
}
