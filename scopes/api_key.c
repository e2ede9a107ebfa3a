#include "scopes/api_key.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "scopes/state/registry.h"

void
api_keys_alert_with(struct tokens *tokens, struct alerts alerts)
{
	tokens->alerts = alerts;
}

static char *
warning(const struct token *token)
{
	if (token->pairing)
		return xasprintf(
		    "The token of the node %s ends at %s. Run `gatelatch token revoke %s`, "
		    "and give it a new one from `gatelatch token mint --role node` or "
		    "`gatelatch ui --app`.",
		    token->device, clock_format(token->expires).text, token->id);
	return xasprintf(
	    "The API key %s of %s ends at %s. Give its client a new one from `gatelatch "
	    "token mint --api-key`, then run `gatelatch token revoke %s`.",
	    token->id, token->subject, clock_format(token->expires).text, token->id);
}

void
api_key_tick(struct tokens *tokens, struct token *token, int64_t now, struct change *change)
{
	if ((token->kind != TOKEN_API_KEY && !token->pairing) || token->state != TOKEN_LIVE ||
	    token->warned ||
	    token->expires - now > MIN(API_KEY_NOTICE, (token->expires - token->issued) / 2))
		return;

	autofree char *text = warning(token);

	token->warned = true;
	token_store_put(change, token);
	token_store_record(change, "expiring", token, &(struct actor){ 0 }, NO_SLICE);
	if (tokens->alerts.raise)
		tokens->alerts.raise(
		    tokens->alerts.ctx,
		    token->pairing ? "A node's token ends soon" : "An API key ends soon", text);
}
