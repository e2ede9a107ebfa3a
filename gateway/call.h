/*
 * The life of a call, from a WebSocket, an HTTP route or the plugin: decision, admission, then a
 * hold, or a record, a last check, the sending and an outcome. The gate, the judge and the queue
 * each do one step; this puts them in order. A transport only reads, carries and answers.
 */
#pragma once

#include "approvals/approvals.h"
#include "base/net/loop.h"
#include "gateway/gate.h"
#include "gateway/judge.h"
#include "history/history.h"

enum call_stage {
	CALL_JUDGING,   /* the judge owes a callback */
	CALL_RECORDING, /* the store owes one */
	CALL_HELD,
	CALL_CONNECTING,
	CALL_SENT,
	CALL_CONCLUDED,
};

/* The first member of a transport's struct, which sets the first group and zeroes the rest. */
struct call {
	struct gate *gate;
	const struct transport *transport;
	struct token *token;    /* with a hold that call_clear releases; NULL for an agent */
	const char *run;        /* borrowed: an agent's turn */
	struct request request; /* borrowed */
	struct buf who;         /* the members that its records start with */
	enum applier applier;
	struct tool_use tool;
	bool withdrawn; /* its sender has left, and nothing more is to be done for it */

	enum call_stage stage;
	struct verdict verdict;
	uint64_t claim; /* from history_allowed */
	struct waiter waiter;
	char approval[APPROVAL_ID_SIZE]; /* empty until it is held */
	struct timer timer;              /* for the transport's use */
};

/* Each gets the call as ctx. None is a guard: the guards are in call.c. */
struct transport {
	const char *kind; /* of the record that describe fills in */
	bool rpc;         /* its calls are the gateway's methods, which the history can read */
	judge_fn *decide;
	void (*describe)(void *ctx, struct buf *members);
	/* NULL if the outcome is reported separately. */
	void (*describe_outcome)(void *ctx, const char *outcome, const struct answer *answer,
	                         struct buf *members);

	/* Must call call_hold. held follows once the request is durable. */
	void (*hold)(void *ctx);
	void (*held)(void *ctx);
	/* Must lead to call_transmit, call_send_through or call_give_up, now or later. */
	void (*connect)(void *ctx);
	/* For call_transmit. Must lead to call_conclude or call_give_up. */
	void (*send)(void *ctx, const struct request *request);

	/* These two tell the sender, and free the call. */
	answer_fn *answer;
	void (*refuse)(void *ctx, const struct refusal *refusal);
};

/*
 * Decides on the facts at hand. True for a plain read, which needs no struct call: its frame can go
 * as it came once call_admit_read agrees. Neither allocates for it. End verdict with verdict_free.
 */
bool call_decide_read(struct gate *gate, const struct request *request, struct verdict *verdict);
/* record holds the members for who acts, and is appended to. refusal borrows from verdict. */
MUST_USE bool call_admit_read(struct gate *gate, struct token *token, const struct request *request,
                              struct verdict *verdict, struct buf *record, struct refusal *refusal);

/* Each starts a call, which may be freed by the time that it returns. */
void call_start(struct call *call);
void call_start_decided(void *ctx, const struct verdict *verdict);

struct author call_author(const struct call *call);

/* members are more for the queue's record. False if it was refused at once, and is freed. */
MUST_USE bool call_hold(struct call *call, const char *peer, struct slice members);

/* The way is open: makes the last check, and has the transport send or refuse. */
void call_transmit(void *ctx);
/* The same on a connection of its own. It concludes the call, and has the transport answer. */
void call_send_through(struct call *call, struct caller caller);
/* Records the outcome of a change. */
void call_conclude(struct call *call, const struct answer *answer);
/* Concludes a call that will get no answer, and has the transport refuse it. */
void call_give_up(struct call *call, const char *reason, const char *why);

/* Frees what is inside it. A held request waits on. */
void call_clear(struct call *call);
