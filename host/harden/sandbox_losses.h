/* What `harden` changes for agents that had a sandbox before. */
#pragma once

#include "base/json.h"

/* Appends to harden_losses' list. */
void sandbox_losses(json_t *losses, const json_t *config);
