#include "scopes/signing.h"

#include "base/emit.h"
#include "scopes/state/registry.h"

static bool
has_live_token(const void *tokens, const struct signing_key *key)
{
	for (struct token *token = NULL; (token = tokens_next(tokens, token));) {
		if (token->state == TOKEN_LIVE && strcmp(token->key, key->id) == 0)
			return true;
	}
	return false;
}

json_t *
signing_jwks(const struct tokens *tokens)
{
	json_t *keys = json_array();

	for (size_t i = 0; i < tokens->keys.count; i++) {
		if (i == 0 || has_live_token(tokens, &tokens->keys.keys[i]))
			json_array_append(keys, tokens->keys.keys[i].jwk);
	}
	return json_pack("{so}", "keys", keys);
}

bool
signing_rotate(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx,
               struct error *err)
{
	struct change change = { 0 };
	autobuf struct buf members = { 0 };

	if (!store_writable(tokens->store, err) ||
	    !keyring_rotate(&tokens->keys, has_live_token, tokens, err))
		return false;
	emit_str(&members, "event", "key_rotated");
	emit_str(&members, "key", tokens->keys.keys[0].id);
	emit_str(&members, "user", user);
	change_record(&change, "token", buf_slice(&members));
	token_store_insist(tokens, &change, done, ctx);
	return true;
}
