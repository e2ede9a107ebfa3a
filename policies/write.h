/* The decision on a write that the plugin makes. The catalog knows only the gateway's methods. */
#pragma once

#include "base/json.h"
#include "policies/policy.h"
#include "policies/verdict.h"

#define METHOD_PLUGIN_WRITE "workspace.files.set"

/* params have agentId and name. Each file counts as persona. Overwrites *verdict. */
void policy_decide_write(const struct policy *policy, const char *subject, const json_t *params,
                         struct verdict *verdict);
