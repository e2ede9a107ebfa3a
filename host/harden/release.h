/* What `harden` must do differently for each release of OpenClaw. */
#pragma once

#include "base/json.h"

/* Refuses a release, such as 2026.8.2, that the plugin cannot jail. */
MUST_USE bool release_check(const char *release, struct error *err);

/*
 * The dotted paths, ending with NULL, whose hardened form this release rejects and is safe without.
 * They stay as the operator wrote them. release may be NULL.
 */
const char *const *release_skips(const char *release);
