/* Setting up a state folder for the gateway on this machine. */
#pragma once

#include "base/json.h"

/* All borrowed. What is NULL is found, or has a default. */
struct init_options {
	const char *home;
	const char *upstream;
	const char *secret_file;
	bool password; /* secret_file holds one */
	const char *openclaw_config;
	const char *listen;
	const char *console;
	const char *sockets;
	const char *gateway_user;
	json_t *approvers; /* an array of further ones */
	bool force;        /* write gatelatch.yaml again */
	bool dry_run;
};

/*
 * Makes what the state folder lacks, and keeps what it has. Returns a new report, as `init --json`
 * prints it. To find no gateway is no failure: the report says so, and why.
 */
MUST_USE json_t *host_init(const struct init_options *options, struct error *err);
