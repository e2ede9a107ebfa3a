/* What a token may see of all that the gateway sends, and what its own connection may ask for. */
#pragma once

#include "policies/policy.h"
#include "policies/request.h"

/* All borrowed. */
struct viewer {
	const struct policy *policy;
	const struct scopes *scopes;
	const char *default_agent; /* or NULL */
	const char *subject;       /* if NULL, every rule that denies some subject applies */
};

enum passage {
	EVENT_DROP,
	EVENT_PASS,
	EVENT_FILTERED, /* send `out` as its payload */
};

/*
 * Allocates only for EVENT_FILTERED, and reads payload (JSON, or absent) only for a token that
 * is limited to some agents, or lacks the scope for the event's `chatOnly` members.
 */
enum passage filter_event(const struct viewer *viewer, struct slice event, struct slice payload,
                          struct buf *out);

/*
 * For a verdict with `filter` set: appends the payload of a successful answer, less what belongs
 * to agents that the token does not cover. Also takes hello-ok's snapshot, as the method "connect".
 */
void filter_answer(const struct viewer *viewer, struct slice method, struct slice payload,
                   struct buf *out);

/*
 * Run ids are shared by all agents, and the gateway answers one that it knows with that run's
 * reply. Whether a call's first answer is such a reply, from a chat that the token may not read.
 */
bool filter_withholds_replay(const struct viewer *viewer, struct slice method,
                             struct slice payload);

/* For hello-ok's features: whether the token could ever get this method through, or this event. */
bool filter_offers_method(const struct viewer *viewer, struct slice method);
bool filter_offers_event(const struct viewer *viewer, struct slice event);
/* Also one with `whyDenied`, whose absence the Control UI would blame on an old gateway. */
bool filter_shows_method(const struct viewer *viewer, struct slice method);

/*
 * The least native scopes for the token's own connection; never NATIVE_ADMIN. A call whose
 * verdict has a native scope outside them goes over a connection of its own.
 */
unsigned filter_native(const struct viewer *viewer);

/* For the decision itself. An absent agent stands for all of them. */

struct effect;
struct group;

/* Whether the token holds the effect's scope for that agent, and the policy allows it outright. */
bool filter_grants(const struct viewer *viewer, const struct effect *effect, struct slice method,
                   struct slice agent);
/* The same for every agent, where a `method:` scope counts too. */
bool filter_sees_all(const struct viewer *viewer, const struct effect *effect, struct slice method);
/* Whether filtering could take anything out of this method's answer, or this event. */
bool filter_limits(const struct viewer *viewer, const struct group *group, struct slice name);
