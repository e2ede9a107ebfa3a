/* The gateway's jail as its config stands now. */
#pragma once

#include "config/openclaw.h"
#include "host/gateway.h"

/* What stays the same for one `gateway run`. Paths are real. */
struct setting {
	const struct gateway_options *options;
	char *launcher;
	char *inside; /* the program that stands in for the launcher there */
	char *plugin;
	char *plugin_copy; /* OpenClaw refuses root's, which in a jail seems to be nobody's */
	char *accepted;    /* see accepted.h */
	char *requests;    /* the socket on which it asks; see requests.h */
};

/* Owns its members. */
struct plan {
	struct openclaw *oc;
	char *state;     /* its real path */
	json_t *needs;   /* see needs.h */
	json_t *granted; /* those that it has */
	json_t *policy;  /* of its jail */
};

/* first: no gateway has run yet, in this process. */
MUST_USE struct plan *plan_make(const struct setting *setting, bool first, struct error *err);
/* For CLEANUP. */
void plan_cleanup(struct plan **plan);

/* The base of the agents' jails, borrowed; NULL while the config names one that is not accepted. */
const char *plan_tool_policy(const struct plan *plan);
