/*
 * A jail's records, which go through the daemon's agent socket. One connection stays in the call
 * jail.launch for as long as the jail lives: it is how the daemon lists it, stops it, and learns of
 * a launcher's death. Reports go over a second.
 */
#pragma once

#include "base/rpc.h"
#include "jail/jail.h"

struct record {
	const struct jail_request *request;
	char id[11];
	char *socket;
	json_t *launch; /* jail.launch's params */
	json_t *token;  /* for a role; set before the launch */
	json_t *egress; /* what the daemon offers a jail that has a way out; or NULL */
	bool fails;     /* known before the launch is sent, which then replaces no worker */
	bool in_vm;
	const char *accelerator; /* of a VM that this launch starts; or NULL */
	bool unrecorded;
	bool launched; /* the daemon has the launch, and is owed an exit */
	struct rpc presence;
	struct rpc reports;
	json_t *counts; /* by event, then by name */
};

/* The daemon's agent socket, which the caller frees. */
char *record_socket(const struct jail_request *request);

/* A worker's. */
static inline const char *
record_session(const struct record *record)
{
	return record->request->session ?: record->id;
}

void record_init(struct record *record, const struct jail_request *request);
void record_close(struct record *record);

/* Sends the launch, without waiting for it to be written. Takes the reference to limits. */
MUST_USE bool record_launch(struct record *record, json_t *limits, int landlock_abi,
                            struct error *err);
/* Waits until the launch is durable. */
MUST_USE bool record_await(struct record *record, struct error *err);

/* Call when presence.fd is readable. Returns whether the daemon asks the jail to stop. */
bool record_heed(struct record *record);
/* Call now and then: announces the jail again to a daemon that has restarted. */
void record_tick(struct record *record);

/* Shows the launcher's caller a line, and records nothing. */
void record_warn(const struct record *record, const char *text);
/* Has the daemon take the policy's rules in place of the launch's, and updates `egress`. */
MUST_USE bool record_change_rules(struct record *record, const struct jail_policy *policy,
                                  struct error *err);
/* A call about this jail. Takes the reference to params, and returns a new one to the result. */
MUST_USE json_t *record_call(struct record *record, const char *op, json_t *params,
                             struct error *err);
/* Adds to the count of name, and reports it the first time. Takes the reference to details. */
void record_count(struct record *record, const char *event, const char *name, int64_t times,
                  json_t *details);
/* That a held jail has been released, or is back. */
void record_released(struct record *record, bool released);
/* Waits until the daemon has the exit. Takes the reference to details, and adds the counts. */
void record_exit(struct record *record, json_t *details);
