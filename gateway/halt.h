/*
 * What a lockdown does to the gateway: it ends running turns and switches jobs off, and afterwards
 * switches those jobs on again. It works in rounds, each of which looks at the gateway afresh, so
 * it needs no special care for a restart or a lost answer. It all runs on the event loop.
 */
#pragma once

#include "audit/store.h"
#include "base/caller.h"
#include "base/json.h"

struct halt;

/* Copied; what it points to must outlive the halt. */
struct halt_env {
	struct store *store;
	struct redactor *redactor;
	struct caller gateway;

	void *ctx;
	bool (*lockdown)(void *ctx);
	/* Whether the plugin is there to refuse new turns. */
	bool (*has_plugin)(void *ctx);
	/* Something could not be stopped or restored. Not called twice in a row for one cause. */
	void (*failed)(void *ctx, const char *why);
};

MUST_USE struct halt *halt_open(const struct halt_env *env, struct error *err);
/* Only once the gateway and the store owe no callback. */
void halt_close(struct halt *halt);

/* Call it a few times a second, while the gateway is there. */
void halt_tick(struct halt *halt);

/* Call it before a call that only stops things is sent. A job that it switches off stays off. */
void halt_note_stop(struct halt *halt, struct slice method, struct slice params);

/* Whether the lockdown has had this job switched off at any time from since, a clock_steady. */
bool halt_paused(const struct halt *halt, const char *job, int64_t since);
/* Whether a job still waits to be switched on again, and the gateway has not refused that. */
bool halt_restoring(const struct halt *halt);
/* Adds `pausedJobs`, and while they apply `halted` and `problem`, to an object. */
void halt_describe(const struct halt *halt, json_t *object);
