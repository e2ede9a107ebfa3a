/* Whether a change to a kept file is the gateway's routine, or the work of an approved request. */
#pragma once

#include "host/gateway/plan.h"

/* All borrowed. */
struct kept_change {
	const json_t *entry; /* see kept.h */
	const char *path;
	const char *how;      /* put, remove, folder or other */
	struct slice content; /* of a put */
};

/* Asks the daemon, if need be. */
MUST_USE bool account_for(const struct setting *setting, const struct plan *plan,
                          const struct kept_change *change, struct error *err);
/* Whether a request that may account for a change is under way. */
bool account_is_open(const struct setting *setting);
