#include "scopes/lockdown.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/path.h"
#include "scopes/state/registry.h"

#define TABLE "lockdown"
#define KEY SLICE("current")
#define FORMAT 1
#define ORDER_FILE "lockdown"
#define ORDER_MAX 256

struct lifting {
	struct tokens *tokens;
	unsigned lockdowns;
	tokens_done_fn *done;
	void *ctx;
};

bool
tokens_locked_down(const struct tokens *tokens)
{
	return tokens->lockdown_user != NULL;
}

/* The row itself is the lockdown, so one that cannot be read still counts. */
bool
lockdown_load(struct tokens *tokens, struct error *err)
{
	autobuf struct buf value = { 0 };
	struct error ignored;
	bool found = false;

	if (!store_get(tokens->store, TABLE, KEY, &value, &found, err))
		return false;
	if (!found)
		return true;

	json_auto_t *saved = json_parse(buf_slice(&value), &ignored);

	tokens->lockdown_user = slice_dup(json_slice(json_object_get(saved, "user")));
	tokens->lockdown_since = json_get_int(saved, "since", 0);
	return true;
}

static void
record(struct change *change, const char *event, const char *user)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "user", user);
	change_record(change, "lockdown", buf_slice(&members));
}

void
lockdown_start(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx)
{
	struct change change = { 0 };
	autobuf struct buf value = { 0 };

	tokens->lockdowns++;
	if (!tokens_locked_down(tokens)) {
		tokens->lockdown_user = xstrdup(user);
		tokens->lockdown_since = clock_now();
	}
	buf_putc(&value, '{');
	emit_int(&value, "format", FORMAT);
	emit_int(&value, "since", tokens->lockdown_since);
	emit_str(&value, "user", tokens->lockdown_user);
	buf_putc(&value, '}');
	change_put(&change, TABLE, KEY, buf_slice(&value));
	record(&change, "started", user);
	token_store_insist(tokens, &change, done, ctx);
}

static void
lifted(void *ctx, const struct error *err)
{
	autofree struct lifting *lifting = ctx;

	if (!err && lifting->lockdowns == lifting->tokens->lockdowns)
		free(TAKE(lifting->tokens->lockdown_user));
	lifting->done(lifting->ctx, err);
}

void
lockdown_lift(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx)
{
	struct lifting *lifting = NEW(struct lifting);
	struct change change = { 0 };

	*lifting = (struct lifting){ tokens, tokens->lockdowns, done, ctx };
	if (tokens_locked_down(tokens)) {
		change_delete(&change, TABLE, KEY);
		record(&change, "lifted", user);
	}
	store_commit(tokens->store, &change, lifted, lifting);
}

json_t *
lockdown_describe(const struct tokens *tokens)
{
	if (!tokens_locked_down(tokens))
		return json_pack("{sb}", "lockdown", false);
	return json_pack("{sb ss so}", "lockdown", true, "since",
	                 clock_format(tokens->lockdown_since).text, "user",
	                 json_text(slice_of(tokens->lockdown_user)));
}

/* Root may write it for the daemon's user, so all may read it. */
bool
lockdown_order_write(const char *home, const char *user, struct error *err)
{
	autofree char *path = path_join(home, ORDER_FILE);

	return file_replace(path, slice_of(user), 0644, err);
}

/* The file itself is the order, so one that cannot be read still counts. */
char *
lockdown_order_read(const char *home)
{
	autofree char *path = path_join(home, ORDER_FILE);
	autobuf struct buf text = { 0 };
	struct error ignored;

	if (access(path, F_OK) != 0)
		return NULL;
	if (!file_read(path, ORDER_MAX, &text, &ignored) || slice_trim(buf_slice(&text)).len == 0)
		return xstrdup("unknown");
	return slice_dup(slice_trim(buf_slice(&text)));
}

bool
lockdown_order_remove(const char *home, struct error *err)
{
	autofree char *path = path_join(home, ORDER_FILE);

	return unlink(path) == 0 || errno == ENOENT ||
	       error_sys(err, "cannot remove %s, so each start will begin a lockdown", path);
}

/* The order comes first: it must count even where the store cannot be opened. */
json_t *
lockdown_describe_idle(const char *home, struct error *err)
{
	autofree char *path = path_join(home, ORDER_FILE);
	struct tokens idle = { .lockdown_user = lockdown_order_read(home) };
	struct stat order;

	if (idle.lockdown_user && stat(path, &order) == 0)
		idle.lockdown_since = order.st_mtime * SECOND_MS;

	bool known = idle.lockdown_user ||
	             ((idle.store = store_open_reader(home, err)) && lockdown_load(&idle, err));
	json_t *state = known ? lockdown_describe(&idle) : NULL;

	store_close(idle.store);
	free(idle.lockdown_user);
	return state;
}
