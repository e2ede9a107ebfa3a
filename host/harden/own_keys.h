/*
 * Moving the gateway's own keys, of models and channels, to the daemon. Each copy of one in the
 * gateway's files becomes a placeholder, and the way back is the same swap.
 */
#pragma once

#include "config/config.h"
#include "config/openclaw.h"

/*
 * A new array of moves, as keys_store takes them, each with `what` for a person to read. It
 * appends a note to losses for each key that must stay. ours may be NULL.
 */
MUST_USE json_t *own_keys_find(const struct openclaw *oc, const struct config *ours, json_t *losses,
                               struct error *err);
/* notes gets a line for each file that still has a copy. */
MUST_USE bool own_keys_move(const json_t *moves, const struct openclaw *oc,
                            const struct config *ours, struct buf *notes, struct error *err);

bool own_keys_moved(const struct config *ours);
/* Gives back each that gatelatch.yaml has now, and whose placeholder the gateway has. */
MUST_USE bool own_keys_return(const struct openclaw *oc, const struct config *ours,
                              struct error *err);
