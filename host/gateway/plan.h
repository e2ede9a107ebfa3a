/* The gateway's jail as its config stands now. */
#pragma once

#include <stdatomic.h>

#include "config/openclaw.h"
#include "host/gateway/setting.h"

/* Owns its members, and never changes. */
struct plan {
	atomic_int holds;
	struct openclaw *oc;
	char *state;    /* its real path */
	json_t *needs;  /* see needs.h */
	json_t *survey; /* see survey.h */
	json_t *kept;   /* see kept.h */
	json_t *lacks;  /* see lacks.h */
	json_t *policy; /* of its jail */
	/* What a running jail cannot take on: {filesystem, process, keys, own}. keys has the rules
	 * for those that the daemon keeps, and own the text of the operator's policy. */
	json_t *fixed;
};

/* Reads the config, and makes that the current plan. A failure keeps the last. */
MUST_USE bool plan_renew(const struct setting *setting, struct error *err);
/* With a hold for the caller. Any thread may ask. */
MUST_USE struct plan *plan_current(void);
/* For CLEANUP: ends a hold. */
void plan_cleanup(struct plan **held);

/* The base of the agents' jails, borrowed. */
const char *plan_tool_policy(const struct plan *plan);
