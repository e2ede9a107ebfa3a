/* The switch that stops all changes and tool launches. It outlasts a restart. */
#pragma once

#include "scopes/tokens.h"

/* Starts at once, whatever the disk does. done says when it is durable. */
void lockdown_start(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx);
/* Ends only once its record is durable. */
void lockdown_lift(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx);

/* A new object: `lockdown`, and during one `since` and `user`. */
MUST_USE json_t *lockdown_describe(const struct tokens *tokens);
