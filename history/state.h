/* The history's state in memory, and the functions that its files share. */
#pragma once

#include <sys/queue.h>

#include "audit/store.h"
#include "history/env.h"

struct author;

/* Resources are these two, "job:ID" and "AGENT/PATH". */
#define CONFIG_RESOURCE "config"
#define SECRETS_RESOURCE "config.secrets"
#define JOB_PREFIX "job:"

/* What can be looked at, besides the config and one core file. The last two precede an agent. */
#define LOOK_JOBS "jobs"
#define LOOK_FILES "files"
#define LOOK_WORKSPACE "workspace:"
#define LOOK_NOTES "notes:"

/* A call that gatelatch let through, which may account for a change. */
struct claim {
	uint64_t ticket;
	json_t *what;    /* who made it, and what it touches; see claims.c */
	int64_t settled; /* on the steady clock: from then on, it can cause nothing more */
	json_t *written; /* what it puts in each file, until that is a version */
	TAILQ_ENTRY(claim) link;
};

struct history {
	struct history_env env;
	struct approvals_watcher watcher;
	bool stopped;

	json_t *live;    /* {stamp, drifted} of each resource that exists or has drifted */
	json_t *listed;  /* as keys, each look that has once been complete, so any more is new */
	json_t *unsaved; /* the rows that are on their way to the disk */
	unsigned commits;

	TAILQ_HEAD(, claim) claims;
	uint64_t tickets;
	json_t *writers;   /* the latest tool calls that could write a note */
	json_t *restoring; /* who approved the restore of several resources that was sent last */

	json_t *due;      /* as keys, what to look at soon */
	json_t *answered; /* by target, the number of the newest look that has been answered */
	json_t *walking;  /* as keys, the walks under way that are no part of a sweep */
	uint64_t looks;
	unsigned looking; /* looks under way */
	int64_t next_due, next_sweep, last_sweep;
	unsigned sweeps;    /* under way */
	unsigned broken;    /* sweeps in a row in which an answer broke off */
	char *blind;        /* why the last complete look missed something, or NULL */
	char *config_hash;  /* the gateway's own, from the last look */
	char *secrets_hash; /* the same, from the last look that saw its secrets */
};

static inline bool
is_job(const char *resource)
{
	return slice_starts(slice_of(resource), JOB_PREFIX);
}

static inline bool
is_file(const char *resource)
{
	return !is_job(resource) && strchr(resource, '/');
}

/* A file's agent, and its path in that agent's workspace. */
static inline struct slice
file_agent(const char *resource)
{
	return slice_at(resource, strcspn(resource, "/"));
}

static inline struct slice
file_path(const char *resource)
{
	return slice_skip(slice_of(resource), file_agent(resource).len + 1);
}

/* files.c: which paths of a workspace have a history. */
/* Those that the gateway has methods for. They end with NULL. */
extern const char *const core_files[];
bool path_is_core(struct slice path);
bool path_is_note(struct slice path);
bool path_is_skill(struct slice path);
/* Of the rest, which are found by listing folders. */
bool path_is_listed(struct slice path);
bool folder_is_listed(struct slice path);

/* rows.c: the tables, with the rows that are not yet on the disk. */
#define ROW_VERSION 1

void row_put(const struct history *history, struct change *change, const char *table,
             const char *key, struct slice value);
MUST_USE bool row_get(const struct history *history, const char *table, const char *key,
                      struct buf *out, bool *found, struct error *err);
/* A new reference to the value of a row of JSON. */
MUST_USE json_t *row_unwrap(struct slice text, struct error *err);
/* False, with the error. */
bool row_damaged(struct slice key, struct error *err);
/* For what has already happened, and so waits for a disk that refuses it. */
void history_commit(struct history *history, struct change *change);

/*
 * stored.c. A resource's head is {latest, content, approved, stamp}, or empty before its first
 * look. latest is its newest version, if any. Content is a file's text, an object, or null for what
 * does not exist. approved is there only in drift. What is loaded is a new reference.
 */
MUST_USE bool heads_open(struct history *history, struct error *err);
MUST_USE json_t *head_load(const struct history *history, const char *resource, struct error *err);
void head_save(const struct history *history, const char *resource, json_t *head,
               struct change *change);
/* An array of each resource's newest version, by name. */
MUST_USE json_t *latest_load(const struct history *history, struct error *err);
void listed_save(struct history *history, const char *target);
/* To be freed. */
MUST_USE char *version_key(const char *resource, int64_t number);
void version_save(const struct history *history, const json_t *version, struct change *change);
MUST_USE json_t *version_load(const struct history *history, const char *resource, int64_t number,
                              struct error *err);
void claim_save(const struct history *history, const json_t *what, struct change *change);
void claim_forget(const json_t *what, struct change *change);
MUST_USE json_t *claims_load(const struct history *history, struct error *err);

/* packed.c. before is the content of the version before. This gives version its hash. */
void content_save(const struct history *history, json_t *version, const json_t *before,
                  const json_t *content, struct change *change);
MUST_USE json_t *content_load(const struct history *history, const json_t *version,
                              struct error *err);

/* secrets.c */
/*
 * A new reference to value without its secrets; NULL if it cannot be kept. If they are a file's or
 * a job's, name that resource, and they are sealed for its restore.
 */
MUST_USE json_t *content_redact(struct history *history, const char *resource, const json_t *value);
/* A new reference to value, with the secrets that were sealed for that resource. */
MUST_USE json_t *content_reveal(const struct history *history, const char *resource,
                                const json_t *value);
/* Whether text has the mark of a secret. */
bool has_secret_mark(struct slice text);

/* content.c */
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

/* watch/sweep.c. Each of a sweep's looks holds it, and it ends with the last. These take NULL. */
struct sweep;

void sweep_hold(struct sweep *sweep);
void sweep_fail(struct sweep *sweep, const struct error *err, bool sent);
void sweep_release(struct sweep *sweep);

/* watch/look.c. target is the config, a core file or a LOOK_ name; sweep may be NULL. */
void look_at(struct history *history, struct sweep *sweep, const char *target);
/* Outside a sweep, and unless the history has stopped. */
void look_now(struct history *history, const char *target);
/* Each look has its own connection, so an older one can be answered after a newer one. */
bool look_is_newest(const struct history *history, const char *target, uint64_t number);

/* watch/walk.c: look_at for LOOK_WORKSPACE and LOOK_NOTES. */
void walk_start(struct history *history, struct sweep *sweep, const char *target);

/* watch/config_secrets.c. A new reference to [what config.get shows, what it hides], as hashes; or
 * NULL. */
MUST_USE json_t *secrets_revision(const json_t *answer);
/* shown is the config as the gateway gave it, with config_hash. */
void secrets_look(struct history *history, struct sweep *sweep, json_t *shown, json_t *revision);

/* watch/writers.c. Who ran the tool call that changed a note at that time, borrowed; or NULL. */
json_t *writer_of(const struct history *history, const char *resource, int64_t time);

/* watch/observe.c */
struct sighting {
	const char *resource;
	json_t *content;
	const json_t *job; /* the gateway's whole entry for one */
	json_t *stamp;     /* what a listing says of a file for as long as it is unchanged */
	json_t *writer;    /* of a note */
	json_t *drift;     /* an array that takes new drift, which is otherwise told at once */
};

/* Whether it was any different. */
bool observe(struct history *history, struct sighting seen);
/* Takes the reference to drift. */
void record_drift(struct change *change, const char *event, json_t *drift);

/* watch/suspend.c. Call job_enforce after each look at a job, with whether it is enabled. */
bool job_is_suspended(const json_t *head);
/* It is suspended, and was not approved as off. */
bool job_counts_as_on(const json_t *head);
void job_enforce(struct history *history, const char *resource, bool runs);

/* watch/claims.c */
MUST_USE bool claims_open(struct history *history, struct error *err);
void claims_close(struct history *history);
/* Forgets those that had settled when a complete look at everything began. */
void claims_expire(struct history *history, int64_t began);
/* Adds its members to object. */
void author_describe(const struct history *history, const struct author *author, json_t *object);
/* history_allowed for one step of the restore that is being applied. */
uint64_t claim_step(struct history *history, const json_t *step);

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
/* Whether the gateway keeps this job for itself; true for null. */
bool is_gateways_job(const json_t *job);

/* read.c. The head of the resource that goes by that name; it has a version. */
MUST_USE json_t *head_find(const struct history *history, const char *name, struct error *err);
/* Its full name, borrowed. */
const char *head_name(const json_t *head);
/* The version that was live at that time: 0 before the first; -1 on failure. */
int64_t version_at(const struct history *history, const json_t *latest, int64_t time,
                   struct error *err);
/* A version with its content. */
MUST_USE json_t *version_find(const struct history *history, const json_t *head, const char *which,
                              struct error *err);
/* What `diff` and `restore` go back to when they are not told. To be freed. */
MUST_USE char *default_version(const json_t *head);

/* restore/step.c. One of history_restore_steps, which makes that head's content the wanted one. */
MUST_USE json_t *step_plan(const struct history *history, const json_t *head, json_t *wanted,
                           bool partial, struct error *err);
