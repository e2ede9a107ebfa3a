/* The policy's rate limits, in force. Their memory is fixed. */
#pragma once

#include "daemon/daemon.h"

extern const struct service throttle_service;

/* Each takes one from its buckets, or takes nothing and sets REASON_RATE_LIMITED and retry_ms. */

/* A call with those effects, which are separated by spaces. */
MUST_USE bool throttle_call(struct daemon *daemon, const char *subject, const char *effects,
                            struct error *err);
/* A token that its holder derives or renews. */
MUST_USE bool throttle_token(struct daemon *daemon, const char *subject, struct error *err);
/* Call it only once a login from ADDRESS:PORT has failed, so that no valid token is locked out. */
MUST_USE bool throttle_failure(struct daemon *daemon, const char *peer, struct error *err);

/* Counts a record against a subject, by the bytes of its members, once it is written. */
void throttle_logged(struct daemon *daemon, const char *subject, size_t bytes);
/* Whether it may cause more. The first refusal in an hour is recorded, and sent as an alert. */
MUST_USE bool throttle_log(struct daemon *daemon, const char *subject, struct error *err);
