/* The switch that stops all changes and tool launches. It outlasts a restart. */
#pragma once

#include "scopes/state/token.h"

/* Whether `gatelatch lockdown` is in force. */
bool tokens_locked_down(const struct tokens *tokens);

/* Starts at once, whatever the disk does. done says when it is durable. */
void lockdown_start(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx);
/* Ends only once its record is durable. */
void lockdown_lift(struct tokens *tokens, const char *user, tokens_done_fn *done, void *ctx);

/* A new object: `lockdown`, and during one `since` and `user`. */
MUST_USE json_t *lockdown_describe(const struct tokens *tokens);

/* An order is a file in the state folder home, which asks the next daemon for a lockdown. */
MUST_USE bool lockdown_order_write(const char *home, const char *user, struct error *err);
/* The user who gave it, for the caller to free; or NULL if there is none. */
MUST_USE char *lockdown_order_read(const char *home);
MUST_USE bool lockdown_order_remove(const char *home, struct error *err);
/* lockdown_describe for a state folder without a daemon. An order counts as a lockdown. */
MUST_USE json_t *lockdown_describe_idle(const char *home, struct error *err);

/* For tokens_open. */
MUST_USE bool lockdown_load(struct tokens *tokens, struct error *err);
