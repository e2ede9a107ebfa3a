/* Concrete calls that between them reach every effect that a method or a route can have. */
#pragma once

#include "analysis/witness.h"

/* Borrowed. job and config are what the gateway is supposed to hold, or NULL. */
struct example {
	const char *method; /* for a route, "VERB /path" */
	const json_t *params;
	const json_t *job;
	const json_t *config;
	const char *agent;
};

/* True ends the search. */
typedef bool example_fn(void *ctx, const struct example *example);

/*
 * Whether visit was true of one. A further case can only add effects, and so make the verdict
 * stricter; each example therefore meets one case at most, and only one that the claim is about.
 */
bool examples_any(const struct named *entry, const struct witnesses *witnesses, example_fn *visit,
                  void *ctx);
