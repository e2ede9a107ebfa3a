/* What this folder's files share. */
#pragma once

#include "gateway/halt.h"

struct halt {
	struct halt_env env;
	json_t *jobs;     /* by id: true to switch it on after the lockdown, false to leave it */
	json_t *restored; /* by id: when that was done, a clock_steady */
	json_t *spared;   /* by session key: since when it has been left to the plugin */
	bool swept;       /* all that ran when this lockdown began has ended */

	/* The latest round. */
	bool lockdown;
	int64_t due; /* of the next */
	size_t open_steps;
	bool busy; /* it found something running, or failed to look */
	char *problem;

	/* The latest round that is over. */
	bool halted;
	char *last_problem;
};

struct step;
/* ok says whether body is the gateway's payload, or its error. */
typedef void step_fn(const struct step *step, bool ok, const json_t *body);

/* One call of a round. */
struct step {
	struct halt *halt;
	const char *method;
	json_t *params;
	unsigned native;
	step_fn *done; /* not called without an answer; the next round tries again */
};

/* Each takes the reference to params. Nothing is sent once the lockdown has begun or ended. */
void step_send(struct step step);
/* Sends once the store has tried all that is queued. */
void step_send_after_store(struct step step);

/* Adds a record of kind "lockdown" about the job, session or task of that name. */
void halt_record(const struct halt *halt, struct change *change, const char *event, const char *key,
                 const char *name);
void halt_fail(struct halt *halt, const char *format, ...) PRINTF(2, 3);

void turns_end(struct halt *halt);
MUST_USE bool jobs_load(struct halt *halt, struct error *err);
void jobs_pause(struct halt *halt);
void jobs_restore(struct halt *halt);
