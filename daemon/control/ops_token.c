#include "daemon/control/ops_token.h"

#include "daemon/control/ops.h"
#include "policies/workloads.h"
#include "scopes/renewal.h"
#include "scopes/revoke.h"
#include "scopes/signing.h"

/* Without a right, a user sees only what they minted. */
static bool
may_see(const struct op *op, const struct token *token)
{
	return (op->rights & (RIGHT_ADMIN | RIGHT_AUDIT)) || strcmp(token->minter, op->user) == 0;
}

static void
run_list(struct op *op)
{
	const char *subject = NULL;
	struct error err;
	int all = false;

	if (!op_params(op, &err, "{s?s s?b !}", "subject", &subject, "all", &all)) {
		op_fail(op, &err);
		return;
	}
	tokens_tick(daemon_of(op)->tokens);
	for (struct token *token = NULL; (token = tokens_next(daemon_of(op)->tokens, token));) {
		if (!may_see(op, token) || (!all && token->state != TOKEN_LIVE) ||
		    (subject && strcmp(subject, token->subject) != 0))
			continue;

		json_auto_t *description = token_describe(token);
		autobuf struct buf item = { 0 };

		json_append(&item, description);
		op_item(op, buf_slice(&item));
	}
	op_done(op, NULL);
}

/* By its id, or by any text that presents it. */
static struct token *
look_up(const struct op *op, const char *text, struct error *err)
{
	struct tokens *tokens = daemon_of(op)->tokens;
	struct slice given = slice_of(text);

	if (slice_starts(given, REFRESH_PREFIX) || slice_starts(given, DEVICE_PREFIX))
		return renewal_identify(tokens, given, err);
	if (strchr(text, '.'))
		return tokens_identify(tokens, given, err);

	struct token *token = tokens_find(tokens, given);

	if (token && may_see(op, token))
		return token;
	error_fill(err, REASON_NOT_FOUND, 0,
	           "no token has that id; see `gatelatch token list --all`");
	return NULL;
}

static void
run_inspect(struct op *op)
{
	const char *text = NULL;
	struct token *token = NULL;
	struct error err;

	tokens_tick(daemon_of(op)->tokens);
	if (!op_params(op, &err, "{ss !}", "token", &text) || !(token = look_up(op, text, &err))) {
		op_fail(op, &err);
		return;
	}

	json_t *result = token_describe(token);
	bool valid = token_usable(token, &err) && !renewal_superseded(token, slice_of(text), &err);

	json_object_set_new(result, "valid", json_boolean(valid));
	if (!valid)
		json_object_set_new(result, "problem", json_string(err.text));
	op_done(op, result);
}

/* Adds to result what is revoked along with the selection, and what could replace it. */
static bool
select_tokens(const struct op *op, struct selection *selection, json_t *result, struct error *err)
{
	const char *text = NULL;

	if (!op_params(op, err, "{s?s s?s s?s !}", "token", &text, "subject", &selection->subject,
	               "device", &selection->device))
		return false;
	if (json_object_size(op->params) != 1)
		return error_as(err, REASON_USAGE,
		                "name one of: a token's ID, --subject or --device");

	const struct token *token = text ? look_up(op, text, err) : NULL;
	bool shown = token && strcmp(text, token->id) != 0;

	/* A device or a refresh token would replace it within seconds. */
	if (token && !shown && token->parent && token->parent->kind != TOKEN_ACCESS) {
		token = token->parent;
		json_object_set_new(result, "issuer", json_string(token->id));
	}
	if (token && token->parent && token->parent->state == TOKEN_LIVE)
		json_object_set_new(result, "liveParent", json_string(token->parent->id));

	const char *subject = token ? token->subject : selection->subject;
	const struct workload *workload =
	    subject ? workload_for_subject(daemon_of(op)->policy->workloads, subject) : NULL;

	if (workload)
		json_object_set_new(result, "workload", json_string(workload->user));
	selection->id = token ? token->id : NULL;
	/* Whoever shows the token itself may end it, but not what it was made from. */
	if (!(op->rights & RIGHT_ADMIN) && !shown)
		selection->minter = op->user;
	return token || !text;
}

static void
run_revoke(struct op *op)
{
	struct selection selection = { 0 };
	struct actor actor = { .user = op->user };
	json_auto_t *result = json_object();
	struct error err;

	if (!select_tokens(op, &selection, result, &err)) {
		op_fail(op, &err);
		return;
	}

	int64_t count =
	    tokens_revoke(daemon_of(op)->tokens, &selection, &actor, token_op_in_force, op);

	if (count >= 0) {
		json_object_set_new(result, "revoked", json_integer(count));
		op->data = TAKE(result);
		return;
	}
	error_fill(&err, REASON_NOT_FOUND, 0,
	           "no token that you may revoke matches; see `gatelatch token list --all`");
	op_fail(op, &err);
}

static struct token *
presented(const struct op *op, struct error *err)
{
	const char *text = NULL;

	if (!op_params(op, err, "{ss !}", "token", &text))
		return NULL;
	return tokens_identify(daemon_of(op)->tokens, slice_of(text), err);
}

static void
holder_left(struct op *op)
{
	struct token *token = op->data;

	/* When it is the daemon that leaves, the holder comes back to the next one. */
	if (!daemon_of(op)->stopping)
		tokens_expire(daemon_of(op)->tokens, token, &(struct actor){ op->user }, NULL,
		              NULL);
	token_release(token);
	op_done(op, NULL);
}

static void
run_attend(struct op *op)
{
	struct error err;
	struct token *token = presented(op, &err);

	if (!token || !token_live(token, &err)) {
		op_fail(op, &err);
		return;
	}
	if (op->crowded) {
		op_fail(op, error_fill(&err, REASON_RATE_LIMITED, 0,
		                       "gatelatch has no room for another lease; end some"));
		return;
	}
	token_attend(token);
	op->data = token_hold(token);
	op_on_gone(op, holder_left);
}

static void
run_expire(struct op *op)
{
	struct error err;
	struct token *token = presented(op, &err);

	if (token)
		tokens_expire(daemon_of(op)->tokens, token, &(struct actor){ op->user },
		              token_op_in_force, op);
	else
		op_fail(op, &err);
}

static void
run_keys(struct op *op)
{
	op_done(op, signing_jwks(daemon_of(op)->tokens));
}

static void
run_rotate_key(struct op *op)
{
	struct error err;

	if (signing_rotate(daemon_of(op)->tokens, op->user, token_op_in_force, op, &err))
		op->data = signing_jwks(daemon_of(op)->tokens);
	else
		op_fail(op, &err);
}

const struct op_type token_ops[] = {
	{ "token.mint", RIGHT_ANY, op_token_mint },
	{ "token.link", RIGHT_ANY, op_token_link },
	{ "token.derive", RIGHT_ANY, op_token_derive },
	{ "token.list", RIGHT_ANY, run_list },
	{ "token.inspect", RIGHT_ANY, run_inspect },
	{ "token.revoke", RIGHT_ANY, run_revoke },
	{ "token.attend", RIGHT_ANY, run_attend },
	{ "token.expire", RIGHT_ANY, run_expire },
	{ "token.keys", RIGHT_ANY, run_keys },
	{ "token.rotateKey", RIGHT_ADMIN, run_rotate_key },
	{ 0 },
};
