/* Running the gateway itself in a jail. docs/reference/gateway.md says what that jail has. */
#pragma once

#include "config/openclaw.h"
#include "host/site.h"

/* All of it is borrowed. */
struct gateway_options {
	const struct site *site;
	const char *config;         /* OpenClaw's, as an absolute path */
	const char *policy;         /* the operator's additions to the jail; it may be missing */
	const char *const *command; /* ends with NULL */
	bool waits;                 /* for a daemon that is not there yet */
	void (*say)(const char *format, ...) PRINTF(1, 2);
};

/* Returns when the gateway has ended for good, and sets *status as a shell would. */
MUST_USE bool gateway_run(const struct gateway_options *options, int *status, struct error *err);

/* Where that policy is unless another is named. The caller frees it. */
MUST_USE char *gateway_usual_policy(const char *home);
/* A new array of {name, why, fix}: what would not work jailed. NULL if the gateway would not. */
MUST_USE json_t *gateway_lacks(const struct openclaw *oc, struct error *err);
