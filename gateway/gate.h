/* What every client meets, over a WebSocket or over HTTP: authentication, admission, a record. */
#pragma once

#include "audit/store.h"
#include "config/config.h"
#include "gateway/refusal.h"
#include "scopes/tokens.h"

#define LOG_FULL_MESSAGE "the log can take no more records; free some space on its disk"

/* What a call passes through. Borrows all that it points to. */
struct gate {
	struct loop *loop;
	const struct config *config;
	const struct policy *policy;
	struct judge *judge;
	struct tokens *tokens;
	struct throttle *throttle;
	struct store *store;
	struct redactor *redactor;
	struct approvals *approvals;
	struct upstream *upstream;
	struct turns *turns;
	struct history *history; /* NULL if it is turned off */
	struct halt *halt;

	uint64_t calls[3]; /* by enum decision */
	uint64_t refusals;
};

/*
 * The token that text presents, with a hold for the caller. A failure is recorded, and err has a
 * reason and a message for the client.
 */
MUST_USE struct token *gate_authenticate(struct gate *gate, struct slice text, const char *peer,
                                         struct error *err);

/* Records a failed login, and counts it: past the peer's limit, err becomes REASON_RATE_LIMITED. */
void gate_login_failed(struct gate *gate, const struct token *ended, const char *peer,
                       struct error *err);

/* Records a refusal that came before any call. token is NULL for a stranger. */
void gate_refuse(struct gate *gate, const struct token *token, const char *peer, const char *reason,
                 const char *message);

/* False, with a recorded refusal, while token's subject has written too much to the log. */
MUST_USE bool gate_has_room(struct gate *gate, const struct token *token, const char *peer,
                            struct error *err);
/* store_append, counted against token's subject. */
bool gate_append(struct gate *gate, const struct token *token, const char *kind,
                 struct slice members);

/*
 * The last word on a decided call: it becomes a denial if the token has ended, is spent or is over
 * its rate, or if it is a change that the log could not take.
 */
void gate_admit(struct gate *gate, struct token *token, struct verdict *verdict);
void verdict_refuse(struct verdict *verdict, const struct error *err);

/* A record's members for who acts: subject, token and peer. */
void gate_emit_who(struct buf *out, const struct token *token, const char *peer);
/* And for a call: its method, its verdict and its redacted params. */
void gate_emit_call(struct gate *gate, struct buf *out, struct slice method, struct slice params,
                    const struct verdict *verdict);

/*
 * Records an allowed call, and calls done when it may be forwarded, or with why it may not: for a
 * change once the record is durable, and for a read at once.
 */
void gate_record(struct gate *gate, const struct token *token, struct slice members,
                 const struct verdict *verdict, change_done_fn *done, void *ctx);
/* Just before it is forwarded: time has passed since the decision, for the disk or a handshake. */
MUST_USE bool gate_still_allows(const struct gate *gate, const struct token *token,
                                const struct verdict *verdict, struct error *err);
