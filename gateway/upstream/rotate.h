/*
 * Replacing the gateway's own secret. The new one is on disk before the gateway hears of it, and is
 * tried whenever the old one is refused; so whichever the gateway ends up with, the daemon has it.
 */
#pragma once

#include "gateway/upstream.h"

/* In the state folder, until the gateway has taken it. */
#define NEXT_SECRET_FILE "keys/upstream.next"

/* err is NULL once the gateway has accepted the new secret. Called once, now or later. */
typedef void rotated_fn(void *ctx, const struct error *err);

void upstream_rotate(struct upstream *upstream, const char *user, rotated_fn *done, void *ctx);
/* Whether one is under way, or has ended since this was last called. */
bool upstream_take_rotation(struct upstream *upstream);
