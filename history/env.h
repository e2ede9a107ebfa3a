/* What the history needs from the daemon. */
#pragma once

#include "approvals/approvals.h"

/* Copied; what it points to must outlive the history. */
struct history_env {
	const char *home;
	struct store *store;
	struct redactor *redactor;
	struct approvals *approvals;
	struct caller gateway, plugin;
	int64_t interval; /* between looks at everything */

	void *ctx;
	/* Gets an array of new drift, as history_drift lists it but without the diffs. */
	void (*drifted)(void *ctx, const json_t *drift);
	/* The gateway is there, but will not show something; called once for each new reason. */
	void (*blinded)(void *ctx, const char *why);
	/* Whether a lockdown has paused this job since then, on the steady clock. */
	bool (*paused)(void *ctx, const char *job, int64_t since);
	/* Whether the gateway runs under `gateway run`. */
	bool (*jailed)(void *ctx);
	bool (*has_plugin)(void *ctx);
	bool (*rotated)(void *ctx); /* the gateway's token, by the daemon, since the last call */
	/* A new reference to OpenClaw's config with its secrets; NULL if it cannot be read. */
	json_t *(*read_config)(void *ctx);
	/* A note of this size was kept, which counts as that agent's use of the log. */
	void (*noted)(void *ctx, const char *agent, size_t bytes);
};
