/* The two local sockets: the operator's, and the agent's. */
#pragma once

#include "control/dispatch.h"

struct control;

/* Borrows both. */
MUST_USE struct control *control_open(struct dispatcher *dispatcher, const struct config *config,
                                      struct error *err);
/* Abandons every op. Takes NULL. */
void control_close(struct control *control);
