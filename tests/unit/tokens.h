/* The tokens on a real store, for the tests of scopes/. */
#pragma once

#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "scopes/mint.h"
#include "scopes/revoke.h"
#include "scopes/state/registry.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

struct world {
	void *home;
	struct store *store;
	struct tokens *tokens;
	struct scopes scopes;
	struct buf text; /* of the newest token */
	struct error err;
	int ended;
};

static inline void
count_ended(void *ctx, UNUSED const struct token *token)
{
	((struct world *)ctx)->ended++;
}

static inline void
start(struct world *w)
{
	assert_non_null(w->store = store_open(w->home, &w->err));
	assert_non_null(w->tokens = tokens_open(w->home, w->store, count_ended, w, &w->err));
}

static inline void
stop(struct world *w)
{
	store_settle(w->store);
	tokens_close(w->tokens);
	store_close(w->store);
}

static inline void
restart(struct world *w)
{
	stop(w);
	start(w);
}

static inline int
setup(void **state)
{
	struct world *w = *state = NEW(struct world);

	assert_int_equal(scratch_setup(&w->home), 0);
	assert_true(store_create(w->home, &w->err) && tokens_create(w->home, &w->err));
	assert_true(scopes_parse(&w->scopes, SLICE("status:read chat:send:main"), &w->err));
	start(w);
	return 0;
}

static inline int
teardown(void **state)
{
	autofree struct world *w = *state;

	stop(w);
	scopes_free(&w->scopes);
	buf_free(&w->text);
	return scratch_teardown(&w->home);
}

/* Fills in what the order leaves out. */
static inline struct token *
mint(struct world *w, struct order order)
{
	order.actor.user = "root";
	order.subject = order.subject ?: "deploy";
	order.scopes = order.scopes ?: &w->scopes;
	order.life = order.life ?: HOUR_MS;
	order.renew_ttl = MINUTE_MS;
	buf_truncate(&w->text, 0);
	return tokens_mint(w->tokens, &order, &w->text, NULL, NULL, &w->err);
}

#define MINT(...) mint(w, (struct order){ __VA_ARGS__ })

/* Why text is refused, or "" if it is not. */
static inline const char *
refusal(struct world *w, const char *text)
{
	struct token *token = tokens_check(w->tokens, slice_of(text), NULL, &w->err);
	const char *reason = token ? "" : w->err.reason;

	token_release(token);
	return reason;
}

static inline void
revoke_id(struct world *w, const char *id)
{
	struct selection selection = { .id = id };

	assert_true(tokens_revoke(w->tokens, &selection, &(struct actor){ 0 }, NULL, NULL) > 0);
}
