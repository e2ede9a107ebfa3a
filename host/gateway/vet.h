/* Deciding on a jail that the gateway asks for. It may only choose among what the agent has. */
#pragma once

#include "host/gateway/plan.h"
#include "jail/options.h"

/*
 * asked is the launcher's command line, and text the policy to lay over the operator's. Returns
 * that policy without the optional mounts that the agent may not have; the caller frees it.
 */
MUST_USE char *vet_launch(const struct plan *plan, const struct options *asked, struct slice text,
                          struct error *err);
