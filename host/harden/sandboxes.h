/* The sandboxes that agents had before `harden`. An agent is an entry, or NULL for defaults. */
#pragma once

#include "base/json.h"

/* What applies to the agent at this path below `sandbox`; NULL if that is OpenClaw's default. */
json_t *sandbox_setting(const json_t *config, const json_t *agent, const char *path);
/* The same as text, or else otherwise. */
const char *sandbox_word(const json_t *config, const json_t *agent, const char *path,
                         const char *otherwise);

/* Whether some or all of its sessions are in a sandbox. */
bool sandbox_is_on(const json_t *config, const json_t *agent);
/* The same, for the defaults or any agent. */
bool sandbox_is_on_anywhere(const json_t *config);
/* Whether that is Docker's or Podman's, which has no network unless the config gives one. */
bool sandbox_is_container(const json_t *config, const json_t *agent);
