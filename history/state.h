/* The history's state in memory, and the functions that its files share. */
#pragma once

#include <sys/queue.h>

#include "audit/store.h"
#include "history/env.h"

/* Resources are "config", "job:ID" and "AGENT/FILE". */
#define CONFIG_RESOURCE "config"
#define JOB_PREFIX "job:"

/* What can be looked at, besides the config and one file. */
#define LOOK_JOBS "jobs"
#define LOOK_FILES "files"

/* A call that gatelatch let through, which may account for a change. */
struct claim {
	uint64_t ticket;
	json_t *what;    /* who made it, and what it touches; see claims.c */
	int64_t settled; /* on the steady clock: from then on, it can cause nothing more */
	TAILQ_ENTRY(claim) link;
};

struct history {
	struct history_env env;
	struct approvals_watcher watcher;
	bool stopped;

	/*
	 * By resource: {latest, content, approved}. latest is its newest version, if any. Content
	 * is a file's text, an object, or null for what does not exist. approved is there only in
	 * drift.
	 */
	json_t *heads;
	bool jobs_known; /* the first list of jobs is in, so any other job is new */
	TAILQ_HEAD(, claim) claims;
	uint64_t tickets;

	json_t *due;      /* as keys, what to look at soon */
	json_t *answered; /* by target, the number of the newest look that has been answered */
	uint64_t looks;
	int64_t next_due, next_sweep, last_sweep;
	unsigned sweeps;   /* under way */
	unsigned broken;   /* sweeps in a row in which an answer broke off */
	char *blind;       /* why the last complete look missed something, or NULL */
	char *config_hash; /* the gateway's own, from the last look */
};

static inline bool
is_job(const char *resource)
{
	return slice_starts(slice_of(resource), JOB_PREFIX);
}

static inline bool
is_file(const char *resource)
{
	return !is_job(resource) && strcmp(resource, CONFIG_RESOURCE) != 0;
}

/* stored.c */
MUST_USE bool heads_load(struct history *history, struct error *err);
void head_save(const struct history *history, const char *resource, struct change *change);
void jobs_known_save(struct change *change);
/* Gives version its hash. */
void version_save(json_t *version, const json_t *content, struct change *change);
MUST_USE json_t *versions_load(const struct history *history, const char *resource,
                               struct error *err);
MUST_USE json_t *content_load(const struct history *history, const json_t *version,
                              struct error *err);
void claim_save(const json_t *what, struct change *change);
void claim_forget(const json_t *what, struct change *change);
MUST_USE json_t *claims_load(const struct history *history, struct error *err);
/* For what has already happened, and so waits for a disk that refuses it. */
void history_commit(const struct history *history, struct change *change);

/* content.c */
/* A new reference to value without its secrets; NULL if it cannot be kept. */
MUST_USE json_t *content_redact(const struct history *history, const json_t *value);
/* A new object: what defines a job, without what its runs change. */
MUST_USE json_t *job_definition(const json_t *job);
void content_text(struct buf *out, const json_t *content);
/* A new string. */
MUST_USE json_t *content_diff(const json_t *before, const json_t *after);

/* drift.c */
/* A new object: the members that all records of its drift share. */
MUST_USE json_t *drift_members(const json_t *head);
/* A new reference to a drifted resource's entry in history_drift. */
MUST_USE json_t *drift_describe(const json_t *head);

/* watch/sweep.c. Each of a sweep's looks holds it, and it ends with the last. */
struct sweep;

void sweep_hold(struct sweep *sweep);
void sweep_fail(struct sweep *sweep, const struct error *err, bool sent);
void sweep_release(struct sweep *sweep);

/* watch/look.c. target is the config, a file, LOOK_JOBS or LOOK_FILES; sweep may be NULL. */
void look_at(struct history *history, struct sweep *sweep, const char *target);
/* Outside a sweep, and unless the history has stopped. */
void look_now(struct history *history, const char *target);

/* watch/observe.c. job is the gateway's whole entry for one, or NULL. */
void observe(struct history *history, const char *resource, json_t *content, const json_t *job);
/* Takes the reference to drift. */
void record_drift(struct change *change, const char *event, json_t *drift);

/* watch/suspend.c. Call job_enforce after each look at a job, with whether it is enabled. */
bool job_is_suspended(const struct history *history, const char *resource);
/* It is suspended, and was not approved as off. */
bool job_counts_as_on(const struct history *history, const char *resource);
void job_enforce(struct history *history, const char *resource, bool runs);

/* watch/claims.c */
MUST_USE bool claims_open(struct history *history, struct error *err);
void claims_close(struct history *history);
/* Forgets those that had settled when a complete look at everything began. */
void claims_expire(struct history *history, int64_t began);

/* watch/explain.c */
/* Adds to what, which names the method, the little of params that explain needs. */
void explain_prepare(const struct history *history, json_t *what, const json_t *params);
/*
 * A new reference to before, with as much of the change to after as the claim accounts for.
 * It may use the claim up.
 */
MUST_USE json_t *explain(json_t *what, const char *resource, json_t *before, json_t *after);
/* "memory" or "gateway" for a change that needs no approval, else NULL. */
const char *routine_origin(const char *resource, json_t *before, json_t *after, const json_t *job);

/* read.c. The resource's full name, borrowed. */
MUST_USE const char *resource_find(const struct history *history, const char *name,
                                   struct error *err);
/* What `diff` and `restore` go back to when they are not told. To be freed. */
MUST_USE char *default_version(const json_t *head);
