/* The part of the gateway's state that a held call depends on, as it was last read. */
#pragma once

#include "base/caller.h"
#include "base/json.h"

struct redactor;
struct live_state;

/* err has the reason REASON_NO_UPSTREAM if it is worth trying again. */
typedef void live_state_done_fn(struct live_state *live, const struct error *err);

/* Set the first group and zero the rest. End it with live_state_free, which done may call. */
struct live_state {
	struct caller caller;
	struct redactor *redactor;
	json_t *method;      /* owned */
	json_t *params;      /* borrowed, as is secrets; either may be NULL */
	const char *secrets; /* as in a verdict */
	bool plain;          /* it is no gateway call, whatever its name */
	live_state_done_fn *done;

	const struct previewer *previewer;
	json_t *answers;    /* the payloads that were fetched, in order */
	struct buf refusal; /* the gateway's error object, if it gave one */
	json_t *before;     /* what the call changes, in its previewer's form */
	json_t *after;
	json_t *basis;         /* {state, ...}: what the preview rests on; NULL if nothing */
	const char *guard_key; /* the param by which the gateway refuses a stale write; or NULL */
	json_t *guard;         /* its current value; NULL if the gateway cannot express it */
};

void live_state_free(struct live_state *live);

bool live_state_is_for(const struct live_state *live, const char *method);
/* Fails for a value that is too intricate to review. */
MUST_USE bool preview_can_show(const json_t *value, struct error *err);
/* Makes the basis a digest of state, and takes the reference. */
void live_state_rest_on(struct live_state *live, json_t *state);
