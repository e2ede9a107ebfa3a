/* Where OpenClaw's config puts its agents' workspaces. */
#pragma once

#include "config/openclaw.h"

/* A new array of their paths, each once. */
MUST_USE json_t *workspaces_find(const struct openclaw *oc);
