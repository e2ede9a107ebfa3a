/*
 * Every version of the persona files, the jobs and the config, and whether each is still what was
 * approved. It looks at the gateway, and sets what it sees against what gatelatch let through.
 * It all runs on the event loop. docs/reference/control-api.md describes the JSON.
 */
#pragma once

#include "history/env.h"

struct history;

MUST_USE struct history *history_open(const struct history_env *env, struct error *err);
/* Starts no more calls. Close it once the gateway and the store owe no callback. */
void history_stop(struct history *history);
void history_close(struct history *history);

/* Call it a few times a second, while the gateway is there. */
void history_tick(struct history *history);
/* One of the gateway's events, or "connect". */
void history_event(struct history *history, struct slice name, struct slice payload);

/*
 * Call it before a change that needs no approval is sent, so that it is not taken for drift. Gives
 * a ticket for history_answered, or 0 if the call touches nothing that is kept. Takes NULL.
 */
uint64_t history_allowed(struct history *history, const struct request *request,
                         const struct verdict *verdict, const char *token);
void history_answered(struct history *history, uint64_t ticket, bool ok);

/* err, if not NULL, says why the gateway could not be read in full. */
typedef void refreshed_fn(void *ctx, const struct error *err);
/* Looks at everything, and calls done once, later, when what it saw is durable. */
void history_refresh(struct history *history, refreshed_fn *done, void *ctx);

/*
 * Each returns a new reference. A resource may be named loosely: "SOUL.md", or a job's name.
 * `which` is a version's number, a time in RFC 3339, "approved" or "current".
 */

/* The latest version of each resource. */
MUST_USE json_t *history_list(const struct history *history);
/* One resource's versions, oldest first, without their content. */
MUST_USE json_t *history_versions(const struct history *history, const char *resource,
                                  struct error *err);
/* One version, with its content and that as text. */
MUST_USE json_t *history_get(const struct history *history, const char *resource, const char *which,
                             struct error *err);
/* {resource, from, to, diff}. Without from, the last change; without to, up to now. */
MUST_USE json_t *history_diff(const struct history *history, const char *resource, const char *from,
                              const char *to, struct error *err);
/* Each resource that differs from its approved state, with the diff. */
MUST_USE json_t *history_drift(const struct history *history);

/* Fails if the resource has changed since a user saw this version. */
MUST_USE bool history_is_at(const struct history *history, const char *resource, int64_t version,
                            struct error *err);

/* Queues the current state as the approved one. */
MUST_USE json_t *history_accept(struct history *history, const char *resource, const char *user,
                                struct error *err);

/*
 * The call that brings a version back: {resource, method, params, diff, notes}. Without `which`,
 * the approved state if there is drift, else the version before, unless that would bring drift
 * back. It is refused if it needs a secret that was not kept, unless partial is set.
 */
MUST_USE json_t *history_plan_restore(const struct history *history, const char *resource,
                                      const char *which, bool partial, struct error *err);
