/* A helper's own side: it serves the core's messages, and exits when the core lets go. */
#pragma once

#include "privsep/confine.h"
#include "privsep/ipc.h"

struct child {
	struct loop *loop;
	struct ipc *core;
	bool confined; /* unless confinement.enabled is false */
	void (*message)(void *ctx, struct message *message);
	void *ctx;

	struct timer resolver_check; /* private, as is the next */
	unsigned denied_at_start;
};

/* Set message and ctx first. The core's first message is MSG_SETUP. */
_Noreturn void child_run(struct child *child, char **argv);

/* What a helper keeps. Zeroed, it has no file, no network and no new socket. */
struct child_needs {
	bool network;         /* looking up names; and TCP, to port 53 and these: */
	uint16_t ports[8];    /* ends with 0 */
	const char *readable; /* a file or folder; or NULL */
};

/* Call it before the first hostile byte is read, and before any thread starts. */
MUST_USE bool child_confine(struct child *child, const struct child_needs *needs,
                            struct error *err);
/* A new object, as the fields of a message. */
json_t *failure_fields(const struct error *failure);
/* Answers MSG_SETUP or MSG_CERTIFICATE. failure is NULL if all is well. */
void child_ready(struct child *child, const struct error *failure);
/* The same for a failure that leaves it of no use. */
_Noreturn void child_fail(struct child *child, const struct error *failure);
