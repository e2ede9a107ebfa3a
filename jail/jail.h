/*
 * Running one command in a jail. Three processes take part:
 *
 *   launcher   the caller. Stays outside, records, answers blocked calls, forwards signals.
 *   keeper     pid 1 inside. Reaps, and takes everything with it when the launcher dies. It also
 *              writes to guarded mounts; see guarded/writer.h.
 *   command    builds the root, confines itself, and execs once its launch is on record.
 *
 * The launcher must have one thread.
 */
#pragma once

#include "base/json.h"
#include "jail/policy.h"

#define JAIL_NOT_MADE 125
#define JAIL_CANNOT_EXEC 126
#define JAIL_NOT_FOUND 127

/* The user and group inside. */
#define JAIL_ID 1000
#define JAIL_HOME "/home/jail"
/* A link whose text is a joined command's label `run`. All that it starts has that root. */
#define JAIL_RUN_LINK "/etc/gatelatch-run"

/* What `jail probe` can leave out, to show that its probes notice. */
enum layer {
	LAYER_SECCOMP = 1 << 0,
	LAYER_LANDLOCK = 1 << 1,
	LAYER_READONLY = 1 << 2,
	LAYER_NETWORK = 1 << 3,
	LAYER_IPC = 1 << 4,
	LAYER_ENVIRONMENT = 1 << 5,
	LAYER_DESCRIPTORS = 1 << 6,
};

/* All of it is borrowed. */
struct jail_request {
	const struct jail_policy *policy;
	const char *const *command; /* with a body, only what the record shows */
	const char *workdir;        /* NULL for the policy's */
	json_t *environment;        /* an object of strings, set over the policy's; or NULL */
	json_t *labels;             /* an object of strings for the records; or NULL */
	const char *home;           /* as given, or NULL; see base/home.h */
	const char *socket;         /* NULL for the home's agent socket */
	bool unrecorded;            /* may start with no daemon */
	bool trace;
	/* The jail of `gateway run`, which may have OpenClaw's secrets. See guarded/warden.h. */
	bool gateway;

	const char *hold; /* share the jail under this name until stdin ends, and run nothing */
	const char *join; /* run in the jail that is held under this name */

	const char *role;    /* give it a token of this role, and a way to the gateway; or NULL */
	const char *session; /* with a role, an earlier worker's; NULL for a new one */

	/* Runs confined in place of a command, and returns its exit status. */
	int (*body)(void *ctx);
	void *body_ctx;
	unsigned without; /* a set of enum layer; needs a body */
	bool probe;       /* a VM's guest runs probe_attempt_piped in place of a command */

	/*
	 * In a VM's guest, the channel to the launcher on the host; else 0. That one records, sends
	 * the keeper's orders, and has checked the mounts. The guest's own network is the jail's.
	 */
	int host;

	/* The arguments of main, which the keeper wipes: any process can read another's. */
	char **argv;
	/* Gets each launch, blocked call, limit hit, traced path and warning. May be NULL. */
	void (*on_event)(void *ctx, const json_t *event);
	/* For a jail that follows its policy: a new copy of that as it is now. Or NULL. */
	struct jail_policy *(*reload)(void *ctx, struct error *err);
	void *event_ctx; /* of both */
};

/* Sets *status as a shell would. On failure that is one of the three statuses above. */
MUST_USE bool jail_run(const struct jail_request *request, int *status, struct error *err);
