/*
 * Who may come in: authentication, each subject's room in the log, and the records of refusals. It
 * knows tokens and the log, and nothing of what a call does; that is the judge's.
 */
#pragma once

#include "audit/store.h"
#include "config/config.h"
#include "gateway/refusal.h"
#include "scopes/tokens.h"

#define LOG_FULL_MESSAGE "the log can take no more records; free some space on its disk"

/* Borrows all that it points to. */
struct gate {
	/* What a transport needs to read a request and deliver its answer. */
	struct loop *loop;
	const struct config *config;
	const struct policy *policy;
	struct upstream *upstream;
	struct redactor *redactor;
	struct turns *turns;

	/* What guards a call. A transport leaves these to gate.c and call.c. */
	struct judge *judge;
	struct tokens *tokens;
	struct throttle *throttle;
	struct store *store;
	struct approvals *approvals;
	struct history *history; /* NULL if it is turned off */
	struct halt *halt;
	LIST_HEAD(, expected) expected; /* see expected.h */

	uint64_t calls[3]; /* by enum decision */
	uint64_t refusals;
};

/*
 * The token that text presents, with a hold for the caller. A failure is recorded, and err has a
 * reason and a message for the client. path is an HTTP route's, or absent.
 */
MUST_USE struct token *gate_authenticate(struct gate *gate, struct slice text, struct slice path,
                                         const char *peer, struct error *err);

/* Records a failed login, and counts it: past the peer's limit, err becomes REASON_RATE_LIMITED. */
void gate_login_failed(struct gate *gate, const struct token *ended, const char *peer,
                       struct error *err);

/* Records a refusal that came before any call. token is NULL for a stranger. */
void gate_refuse(struct gate *gate, const struct token *token, const char *peer, const char *reason,
                 const char *message);

/* False, with a recorded refusal, while token's subject has written too much to the log. */
MUST_USE bool gate_has_room(struct gate *gate, const struct token *token, const char *peer,
                            struct error *err);
/* The same for an agent, whose refusal is only counted. */
MUST_USE bool gate_agent_has_room(struct gate *gate, const char *subject, struct error *err);
/* store_append, counted against a subject. */
bool gate_append(struct gate *gate, const char *subject, const char *kind, struct slice members);

/* Turns a verdict into a denial for that cause. */
void verdict_refuse(struct verdict *verdict, const struct error *err);

/* A record's members for who acts: subject, token and peer. */
void gate_emit_who(struct buf *out, const struct token *token, const char *peer);
/* And for a call: its method, its verdict and its redacted params. */
void gate_emit_call(struct gate *gate, struct buf *out, const struct request *request,
                    const struct verdict *verdict);
