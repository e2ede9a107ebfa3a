#include "scopes/api_key.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "scopes/state/registry.h"

void
api_keys_alert_with(struct tokens *tokens, struct alerts alerts)
{
	tokens->alerts = alerts;
}

void
api_key_tick(struct tokens *tokens, struct token *token, int64_t now, struct change *change)
{
	if (token->kind != TOKEN_API_KEY || token->state != TOKEN_LIVE || token->warned ||
	    token->expires - now > MIN(API_KEY_NOTICE, (token->expires - token->issued) / 2))
		return;

	autofree char *text =
	    xasprintf("The API key %s of %s ends at %s. Give its client a new one from `gatelatch "
	              "token mint --api-key`, then run `gatelatch token revoke %s`.",
	              token->id, token->subject, clock_format(token->expires).text, token->id);

	token->warned = true;
	token_store_put(change, token);
	token_store_record(change, "expiring", token, &(struct actor){ 0 }, NO_SLICE);
	if (tokens->alerts.raise)
		tokens->alerts.raise(tokens->alerts.ctx, "An API key ends soon", text);
}
