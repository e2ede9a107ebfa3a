/* Neither an API key's holder nor a node can renew it, so someone must hear of its end in time. */
#pragma once

#include "base/alert.h"
#include "scopes/state/token.h"

struct change;

/* Without this, a key's warning is only recorded. */
void api_keys_alert_with(struct tokens *tokens, struct alerts alerts);

/* For tokens_tick: warns once of a live key in its last week, or its last half if that is less. */
void api_key_tick(struct tokens *tokens, struct token *token, int64_t now, struct change *change);
