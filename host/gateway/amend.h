/* What an agent's jail gets whether or not the gateway asks for it. */
#pragma once

#include "host/gateway/plan.h"

/* mounts are those of a policy that has been vetted. workspaces lists the agent's. */
void amend_mounts(json_t *mounts, const struct plan *plan, const json_t *workspaces);
