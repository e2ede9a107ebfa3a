/* A call that the relay follows, as call.c, hold.c and send.c see it. */
#pragma once

#include "gateway/relay/client.h"

enum call_stage {
	CALL_JUDGING,   /* the judge owes a callback */
	CALL_RECORDING, /* the store owes one */
	CALL_HELD,
	CALL_DIALLING, /* its own link is on the way */
	CALL_SENT,
	CALL_ANSWERED, /* and kept for a second answer, or for a turn's tool events */
};

struct call {
	struct gate *gate;
	struct client *client; /* NULL once that is gone */
	struct token *token;
	enum call_stage stage;
	char upstream_id[sizeof(FOLLOWED_PREFIX) + 40];
	struct buf who, id, method;
	struct slice params; /* absent once they are sent or held */
	struct buf kept;     /* holds params */
	struct verdict verdict;
	uint64_t ticket;   /* from history_allowed */
	struct link *link; /* its own, if its client's lacks a scope */
	struct buf run;    /* the id of an owner's turn */
	struct waiter waiter;
	char approval[APPROVAL_ID_SIZE];
	struct timer timer;
	bool busy;
	size_t busy_bytes;
	TAILQ_ENTRY(call) in_client;
};

/* What links its `call` record to its `outcome`. */
static inline const char *
call_ref(const struct call *call)
{
	return &call->upstream_id[strlen(FOLLOWED_PREFIX)];
}

struct request call_request(const struct call *call);
void call_free(struct call *call);
/* Each answers the client, if it is still there. */
void call_answer(struct call *call, struct answer answer);
void call_refuse(struct call *call, const struct refusal *refusal);
void call_forget_params(struct call *call);
/* It no longer counts towards its client's backpressure. */
void call_rest(struct call *call);

/* hold.c */
void call_hold(struct call *call);
/* Tells the client that its request waits on without it, and frees the call. */
void call_stop_waiting(struct call *call);

/* send.c: for a call that is allowed and recorded. */
void call_send(struct call *call);
/* Records that it ended without an answer, tells the client, and frees it. */
void call_lose(struct call *call, const char *why);
