/* The policy's `rates`: how often a subject may call, and how often a peer may fail to sign in. */
#pragma once

#include "base/bucket.h"
#include "base/yaml.h"

/* Limits that are named like effects: on a subject's calls, new tokens and MiB of records. */
#define RATE_CALLS "calls"
#define RATE_TOKENS "tokens"
#define RATE_LOG "logMb"

struct rates;

/* Adds one layer's section, which may be NULL. The first makes *rates. */
MUST_USE bool rates_read(struct rates **rates, const char *const *effects, const struct node *node,
                         struct error *err);
void rates_free(struct rates *rates);

/* what is an effect or one of the names above. A count of 0 is no limit. Allocates nothing. */
struct rate rate_of(const struct rates *rates, const char *subject, struct slice what);
struct rate rate_of_failed_logins(const struct rates *rates);
