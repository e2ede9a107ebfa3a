/* Questions about a jail policy's network. None resolves a name or dials. */
#pragma once

#include "jail/policy.h"

/*
 * What the rules say of a method and a URL, or of CONNECT and HOST:PORT. program may be NULL. A new
 * object: {jail, method, destination, path, decision, rule, written, tls, message}.
 */
MUST_USE json_t *egress_explain(const struct jail_policy *jail, const char *program,
                                const char *method, const char *where, struct error *err);

/* A new array of {name, allow}, for the shipped jail policies. */
MUST_USE json_t *egress_map(void);

/*
 * A new {jail, privateData, untrustedInput, wayOut} if the jail has all three; else NULL. An
 * agent's jail has its workspace, which the plugin mounts.
 */
MUST_USE json_t *egress_find_leak(const struct jail_policy *jail, bool is_agents);
