/* The decision for the gateway's HTTP routes, which is policy_decide's on what the route does. */
#pragma once

#include "policies/decide.h"

/* All borrowed. */
struct route_request {
	const char *subject;
	const struct scopes *scopes; /* NULL without a valid token */
	struct slice verb;
	struct slice path; /* canonical, without the query */
	struct slice query;
	struct slice body;        /* unchecked */
	struct slice agent;       /* the header x-openclaw-agent-id, or absent */
	struct slice session_key; /* the header x-openclaw-session-key, or absent */
};

enum route_access {
	ROUTE_UNKNOWN, /* denied: 404 */
	ROUTE_PUBLIC,  /* allowed: forward it with no credential at all */
	ROUTE_PAGE,    /* the same, but ask for the UI's root in place of its path and query */
	ROUTE_WEBHOOK, /* as public, with the sender's headers, and to the verdict's port */
	ROUTE_LINK,    /* as public, but not in a lockdown */
	ROUTE_TICKET,  /* as public, if the ticket that the verdict names is a live token's */
	ROUTE_GUARDED, /* 401 without a token; if allowed, forward it with the gateway's token */
};

/*
 * As policy_decide, facts included, but never holds and never rewrites. Of the x-openclaw-*
 * headers, forward only the two above. *name, for the record's method, is borrowed from the policy.
 */
enum route_access policy_decide_route(const struct policy *policy,
                                      const struct route_request *request,
                                      const struct facts *facts, struct verdict *verdict,
                                      const char **name);

/* Appends the query, less the params that name a session. */
void route_drop_session(struct buf *out, struct slice query);
