/* One attempt of a jail's to reach the network, as both the core and the proxy hold it. */
#pragma once

#include <stdatomic.h>

#include "egress/rules.h"

#define REASON_NO_RULE "no_rule"
/* Of a host, that are tried for one request. */
#define MAX_ADDRESSES 8

/* A jail's rules, and how much it has sent under each. Start it zeroed. */
struct egress_allowance {
	struct egress_rules rules;
	/* In memory that the core and the proxy share. NULL if no rule has a cap. */
	_Atomic uint64_t *sent;
};

struct egress_request {
	const struct egress_allowance *allowance;
	struct attempt attempt;
	const struct egress_rule *rule; /* NULL on the way to gatelatch's own listener */
	int status;                     /* of HTTP; 0 unless it is refused, or has failed */
	struct error why;
};

/* The size of the counts; 0 if none are needed. */
size_t allowance_size(const struct egress_allowance *allowance);
/* Keeps the counts in the file fd, which the caller closes. Without them, a cap allows nothing. */
void allowance_map(struct egress_allowance *allowance, int fd);
void allowance_free(struct egress_allowance *allowance);

/* These three are safe on any thread, and false for a refusal. */
bool egress_refuse(struct egress_request *request, int status, const char *reason,
                   const char *format, ...) PRINTF(4, 5);
/* Sets request->rule. */
MUST_USE bool egress_match(struct egress_request *request);
/* Counts bytes against the rule's cap. */
MUST_USE bool egress_spend(struct egress_request *request, size_t bytes);

/* A new object with its status and why, for a message to the other process. */
json_t *egress_refusal_fields(const struct egress_request *request);
/* Takes such a refusal over. True if fields hold none. */
MUST_USE bool egress_take_refusal(struct egress_request *request, const json_t *fields);
