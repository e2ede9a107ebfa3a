/* Running the gateway itself in a jail. docs/reference/gateway.md says what that jail has. */
#pragma once

#include "host/site.h"

/* All of it is borrowed. */
struct gateway_options {
	const struct site *site;
	const char *config;         /* OpenClaw's, as an absolute path */
	const char *policy;         /* the operator's additions to the jail, or NULL */
	const char *const *command; /* ends with NULL */
	void (*say)(const char *format, ...) PRINTF(1, 2);
};

/* Returns when the gateway has ended for good, and sets *status as a shell would. */
MUST_USE bool gateway_run(const struct gateway_options *options, int *status, struct error *err);

/* A new array of what the gateway's config has come to ask for, each a line of text. */
MUST_USE json_t *gateway_asked(const struct site *site, struct error *err);
/* Lets its jail have those. */
MUST_USE bool gateway_accept(const struct site *site, json_t *asked, struct error *err);
