#include "scopes/lockdown.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "scopes/state/registry.h"

#define TABLE "lockdown"
#define KEY SLICE("current")
#define FORMAT 1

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
