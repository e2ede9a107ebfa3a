/* How a module below gateway/ calls OpenClaw. It all runs on the event loop. */
#pragma once

#include "base/slice.h"

/* OpenClaw's own operator scopes, as a set. */
enum native_scope {
	NATIVE_READ = 1 << 0,
	NATIVE_WRITE = 1 << 1,
	NATIVE_APPROVALS = 1 << 2,
	NATIVE_QUESTIONS = 1 << 3,
	NATIVE_PAIRING = 1 << 4,
	NATIVE_TALK = 1 << 5,
	NATIVE_ADMIN = 1 << 6,
	NATIVE_NODE = 1 << 7, /* no scope, but a node's own connection */
};

enum answer_status {
	ANSWER_OK,       /* body is the gateway's payload */
	ANSWER_ERROR,    /* body is the gateway's error object */
	ANSWER_NOT_SENT, /* the gateway never saw the call; body is plain text that says why */
	ANSWER_LOST,     /* it may have run; body is plain text that says why */
};

/* Valid during the callback. The gateway's token is already masked in it. */
struct answer {
	enum answer_status status;
	struct slice body;
};

typedef void answer_fn(void *ctx, const struct answer *answer);
/* The last check before sending. A reason, which must last until done, makes it ANSWER_NOT_SENT. */
typedef const char *obstacle_fn(void *ctx);

struct outcall {
	const char *method;
	struct slice params;
	unsigned native;
	answer_fn *done;
	void *ctx;
	const char *effects; /* of a change that was approved or allowed, with spaces; or NULL */
};

struct caller {
	void (*call)(void *self, const struct outcall *call, obstacle_fn *obstacle);
	void *self;
};

/*
 * Copies the call and sends it over a connection of its own, with just the native scopes given. It
 * calls done exactly once, and never before it has returned.
 */
static inline __attribute__((nonnull)) void
caller_call(struct caller caller, struct outcall call, obstacle_fn *obstacle)
{
	caller.call(caller.self, &call, obstacle);
}

/* For a call that nothing can make wrong in the meantime, such as a read. */
static inline const char *
no_obstacle(UNUSED void *ctx)
{
	return NULL;
}
