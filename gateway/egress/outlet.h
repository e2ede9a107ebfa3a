/* What the event loop keeps about egress. Private to this folder. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "approvals/approvals.h"
#include "base/clock.h"
#include "base/seal.h"
#include "gateway/egress/egress.h"
#include "gateway/egress/runner.h"
#include "gateway/egress/tls.h"
#include "policies/jail/egress/rules.h"

#define REASON_NO_RULE "no_rule"

/* Threads may read what is set at the start, from `tls` on. */
struct egress {
	LIST_HEAD(, outlet) outlets;
	LIST_HEAD(, door) doors;
	LIST_HEAD(, conn) conns;
	LIST_HEAD(, plea) pleas; /* that wait for a person */
	size_t door_count;
	size_t conn_count;
	struct runners runners;
	char *path;
	struct acceptor *acceptor;
	struct watch *watch;

	struct tls tls;
	struct daemon *daemon;
	struct seal_key seal_key;
	int64_t connect_ms;
	int64_t idle_ms;
	int bell; /* an eventfd, rung for the mail */
	pthread_mutex_t lock;
	STAILQ_HEAD(, conn) mail;
};

struct usage {
	struct bucket requests;
	_Atomic int64_t sent;
};

/* Counted. Threads may read its rules and CA, and add to usage->sent. */
struct outlet {
	LIST_ENTRY(outlet) link;
	struct egress *egress;
	unsigned holds;
	struct op *launch;     /* NULL once the jail has ended */
	struct outlet *holder; /* held, for a joined command, which has no rules of its own */
	char *subject;
	struct buf who;

	struct egress_rules rules;
	struct usage *usage; /* by rule */
	struct ca *ca;       /* NULL if no rule inspects */
	struct token *token; /* held, for a jail with a role */

	LIST_HEAD(, permit) permits;
	size_t conn_count;
	struct bucket refusals;
	int64_t unlisted; /* refusals only counted, since the last that was recorded */
};

struct outlet *outlet_hold(struct outlet *outlet);
void outlet_release(struct outlet *outlet);
/* The running jail whose launch has this value for key, and came from that user. Or NULL. */
struct outlet *outlet_find(const struct egress *egress, const char *key, const char *value,
                           uid_t uid);
/* Shows a refusal to the launchers of the jail's commands. */
void outlet_tell(const struct outlet *outlet, const char *message);

/* One attempt, from its decision to its record. */
struct plea {
	struct outlet *outlet;
	struct attempt attempt;
	const char *event;                   /* of its record, if it is admitted */
	const struct egress_rule *rule;      /* NULL on the way to the control plane */
	const struct credential *credential; /* that is added to it, or NULL */
	bool plain_read;                     /* it need not wait for its record */
	bool never_asks;                     /* under a hold, it needs an earlier approval */
	void (*answered)(struct plea *plea);

	int status; /* of HTTP; 0 unless it is refused, or has failed */
	struct error why;
	char approval[APPROVAL_ID_SIZE];

	struct permit *permit; /* that it waits for */
	LIST_ENTRY(plea) link;
	struct timer patience;
};

/* These three are safe on any thread, and false for a refusal. */
bool plea_refuse(struct plea *plea, int status, const char *reason, const char *format, ...)
    PRINTF(4, 5);
/* Sets plea->rule. */
MUST_USE bool plea_decide(struct plea *plea);
/* Counts bytes against the rule's cap. */
MUST_USE bool plea_spend(struct plea *plea, size_t bytes);

/*
 * Applies all that is not pure, and records an admission. Calls answered once, now or later: for
 * all but a plain read, only when that record is durable.
 */
void plea_admit(struct plea *plea);
/* Answers at once a plea that waits for a person. */
void plea_hurry(struct plea *plea);
void permits_free(struct outlet *outlet);

/* quota_append of kind "egress". */
bool outlet_append(const struct outlet *outlet, const struct buf *members);
/* Starts a record of kind "egress". */
void plea_emit(const struct plea *plea, struct buf *out, const char *event);
/* False if the jail's refusals come too fast for anyone to be told of each. */
bool plea_record_refusal(const struct plea *plea);
void outlet_record_unlisted(struct outlet *outlet);
