/* The policy's rate limits, in force. Their memory is fixed. */
#pragma once

#include "audit/store.h"
#include "base/alert.h"
#include "policies/policy.h"

struct throttle;

/* Borrows what it is given. End it with free. */
struct throttle *throttle_new(const struct policy *policy, struct store *store,
                              struct alerts alerts);
struct store *throttle_store(const struct throttle *throttle);

/* Each takes one from its buckets, or takes nothing and sets REASON_RATE_LIMITED and retry_ms. */

/* A call with those effects, which are separated by spaces. */
MUST_USE bool throttle_call(struct throttle *throttle, const char *subject, const char *effects,
                            struct error *err);
/* A token that its holder derives or renews. */
MUST_USE bool throttle_token(struct throttle *throttle, const char *subject, struct error *err);
/* Call it only once a login from ADDRESS:PORT has failed, so that no valid token is locked out. */
MUST_USE bool throttle_failure(struct throttle *throttle, const char *peer, struct error *err);

/* Counts a record against a subject, by the bytes of its members, once it is written. */
void throttle_logged(struct throttle *throttle, const char *subject, size_t bytes);
/* Whether it may cause more. The first refusal in an hour is recorded, and sent as an alert. */
MUST_USE bool throttle_log(struct throttle *throttle, const char *subject, struct error *err);
