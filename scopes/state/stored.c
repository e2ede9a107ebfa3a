/* A token as JSON: for people, in the store's table, and in the log. */
#include "base/alloc.h"
#include "base/emit.h"
#include "base/encode.h"
#include "scopes/state/registry.h"

#define TABLE "tokens"
#define FORMAT 1
#define DAMAGED "the store's token \"%.*s\" is damaged; restore a backup"

static void
emit_scopes(struct buf *out, const struct scopes *scopes)
{
	emit_key(out, "scopes");
	buf_putc(out, '[');
	for (size_t i = 0; i < scopes->count; i++) {
		if (i > 0)
			buf_putc(out, ',');
		emit_quoted(out, slice_of(scopes_text(scopes, i)));
	}
	buf_putc(out, ']');
}

static void
emit_terms(struct buf *out, const struct token *token)
{
	emit_str(out, "subject", token->subject);
	emit_str(out, "type", token_kinds[token->kind]);
	emit_str(out, "role", token->role);
	emit_scopes(out, &token->scopes);
	emit_str(out, "device", token->device);
	emit_str(out, "session", token->session);
	emit_str(out, "parent", token->parent_id[0] ? token->parent_id : NULL);
	emit_time(out, "expiresAt", token->expires);
	if (token->uses_left >= 0)
		emit_int(out, "usesLeft", token->uses_left);
	if (token_is_grant(token->kind))
		emit_int(out, "tokenSeconds", token->renew_ttl / SECOND_MS);
	if (token->leased)
		emit_bool(out, "leased", true);
}

static void
emit_description(struct buf *out, const struct token *token)
{
	emit_str(out, "id", token->id);
	emit_terms(out, token);
	emit_time(out, "issuedAt", token->issued);
	emit_str(out, "minter", token->minter);
	emit_str(out, "state", token_states[token->state]);
	emit_str(out, "key", token->key[0] ? token->key : NULL);
	if (token->kind == TOKEN_DEVICE)
		emit_bool(out, "enrolled", token->enrolled);
	if (token->pairing) {
		emit_key(out, "pairing");
		json_append(out, token->pairing);
	}
}

json_t *
token_describe(const struct token *token)
{
	autobuf struct buf text = { 0 };
	struct error unexpected;

	buf_putc(&text, '{');
	emit_description(&text, token);
	if (token->leased)
		emit_bool(&text, "attended", token->attended && token->state == TOKEN_LIVE);
	buf_putc(&text, '}');
	return json_parse(buf_slice(&text), &unexpected);
}

void
token_store_record(struct change *change, const char *event, const struct token *token,
                   const struct actor *actor, struct slice more)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "token", token->id);
	emit_terms(&members, token);
	emit_str(&members, "user", actor->user);
	emit_str(&members, "peer", actor->peer);
	if (more.len > 0)
		buf_putc(&members, ',');
	buf_add(&members, more);
	change_record(change, "token", buf_slice(&members));
}

static void
emit_digest(struct buf *out, const char *key, const struct digest *digest)
{
	autobuf struct buf hex = { 0 };

	hex_encode(&hex, slice_at(digest->bytes, sizeof(digest->bytes)));
	emit_slice(out, key, buf_slice(&hex));
}

/* The time comes first, so that the table is in order of age. */
static char *
table_key(const struct token *token)
{
	return xasprintf("%s %s", clock_format(token->issued).text, token->id);
}

void
token_store_put(struct change *change, const struct token *token)
{
	autofree char *key = table_key(token);
	autobuf struct buf value = { 0 };

	buf_putc(&value, '{');
	emit_int(&value, "format", FORMAT);
	emit_description(&value, token);
	emit_digest(&value, "secret", &token->secret);
	if (token_is_grant(token->kind))
		emit_digest(&value, "family", &token->family);
	if (token->warned)
		emit_bool(&value, "warned", true);
	buf_putc(&value, '}');
	change_put(change, TABLE, slice_of(key), buf_slice(&value));
}

void
token_store_delete(struct change *change, const struct token *token)
{
	autofree char *key = table_key(token);

	change_delete(change, TABLE, slice_of(key));
}

void
token_store_insist(struct tokens *tokens, struct change *change, tokens_done_fn *done, void *ctx)
{
	change->persist = true;
	store_commit(tokens->store, change, NULL, NULL);
	if (done)
		store_commit(tokens->store, &(struct change){ 0 }, done, ctx);
}

static struct slice
member(const json_t *object, const char *key)
{
	return json_slice(json_object_get(object, key));
}

static char *
copy_member(const json_t *object, const char *key)
{
	const char *text = json_get_str(object, key);

	return text ? xstrdup(text) : NULL;
}

static bool
read_choice(struct slice word, const char *const *names, unsigned *index)
{
	for (*index = 0; names[*index]; ++*index) {
		if (slice_is(word, names[*index]))
			return true;
	}
	return false;
}

static bool
read_digest(struct slice hex, struct digest *digest)
{
	autobuf struct buf bytes = { 0 };

	if (!hex_decode(&bytes, hex) || bytes.len != sizeof(digest->bytes))
		return false;
	memcpy(digest->bytes, bytes.data, bytes.len);
	return true;
}

static bool
read_scopes(const json_t *list, struct scopes *scopes)
{
	struct error ignored;

	for (size_t i = 0; i < json_array_size(list); i++) {
		if (!scopes_add(scopes, json_slice(json_array_get(list, i)), &ignored))
			return false;
	}
	return json_is_array(list);
}

static bool
read_token(const json_t *saved, struct token *token)
{
	int64_t seconds = json_get_int(saved, "tokenSeconds", 0);
	unsigned kind;
	unsigned state;

	if (seconds < 0 || seconds > GRANT_MAX_LIFE / SECOND_MS ||
	    !read_choice(member(saved, "type"), token_kinds, &kind) ||
	    !read_choice(member(saved, "state"), token_states, &state))
		return false;
	token->kind = kind;
	token->state = state;
	token->subject = copy_member(saved, "subject");
	token->minter = copy_member(saved, "minter");
	token->role = copy_member(saved, "role");
	token->device = copy_member(saved, "device");
	token->session = copy_member(saved, "session");
	token->uses_left = json_get_int(saved, "usesLeft", -1);
	token->renew_ttl = seconds * SECOND_MS;
	token->leased = json_is_true(json_object_get(saved, "leased"));
	token->enrolled = json_is_true(json_object_get(saved, "enrolled"));
	token->warned = json_is_true(json_object_get(saved, "warned"));
	token->pairing = json_incref(json_object_get(saved, "pairing"));
	if (token->pairing &&
	    !(token->device && json_is_string(json_object_get(token->pairing, "name")) &&
	      json_is_array(json_object_get(token->pairing, "commands"))))
		return false;
	return token->subject && token->minter &&
	       slice_copy(member(saved, "id"), token->id, sizeof(token->id)) && token->id[0] &&
	       slice_copy(member(saved, "key"), token->key, sizeof(token->key)) &&
	       slice_copy(member(saved, "parent"), token->parent_id, sizeof(token->parent_id)) &&
	       clock_parse(member(saved, "issuedAt"), &token->issued) &&
	       clock_parse(member(saved, "expiresAt"), &token->expires) &&
	       read_scopes(json_object_get(saved, "scopes"), &token->scopes) &&
	       read_digest(member(saved, "secret"), &token->secret) &&
	       (!token_is_grant(kind) || read_digest(member(saved, "family"), &token->family));
}

static bool
load_one(void *ctx, struct slice key, struct slice value, struct error *err)
{
	CLEANUP(token_cleanup) struct token *token = token_hold(NEW(struct token));
	json_auto_t *saved = json_parse(value, err);

	if (json_get_int(saved, "format", 0) > FORMAT)
		return error_set(err,
		                 "the store has tokens from a newer gatelatch; upgrade this one");
	if (!saved || !read_token(saved, token))
		return error_set(err, DAMAGED, SLICE_ARG(key));
	token_arm(token, clock_now());
	registry_add(ctx, TAKE(token));
	return true;
}

bool
token_store_load(struct tokens *tokens, struct error *err)
{
	struct token *token;

	if (!store_each(tokens->store, TABLE, SLICE(""), load_one, tokens, err))
		return false;
	TAILQ_FOREACH (token, &tokens->by_age, by_age) {
		struct token *parent = tokens_find(tokens, slice_of(token->parent_id));

		/* A loop would hang every walk up the tree. */
		for (const struct token *above = parent; above; above = above->parent) {
			if (above == token)
				return error_set(err, DAMAGED, SLICE_ARG(slice_of(token->id)));
		}
		if (parent) {
			token->parent = token_hold(parent);
			TAILQ_INSERT_TAIL(&parent->children, token, by_parent);
		} else if (token->parent_id[0] && token->state == TOKEN_LIVE) {
			token->state = TOKEN_REVOKED;
		}
	}
	return true;
}
