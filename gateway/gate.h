/* What every client meets, over a WebSocket or over HTTP: authentication, admission, a record. */
#pragma once

#include "audit/store.h"
#include "daemon/daemon.h"
#include "policies/decide.h"
#include "scopes/tokens.h"

#define LOG_FULL_MESSAGE "the log can take no more records; free some space on its disk"

/*
 * The token that text presents, with a hold for the caller. A failure is recorded, and err has a
 * reason and a message for the client.
 */
MUST_USE struct token *gate_authenticate(struct daemon *daemon, struct slice text, const char *peer,
                                         struct error *err);

/* Records a failed login, and counts it: past the peer's limit, err becomes REASON_RATE_LIMITED. */
void gate_login_failed(struct daemon *daemon, const struct token *ended, const char *peer,
                       struct error *err);

/* Records a refusal that came before any call. token is NULL for a stranger. */
void gate_refuse(struct daemon *daemon, const struct token *token, const char *peer,
                 const char *reason, const char *message);

/* False, with a recorded refusal, while token's subject has written too much to the log. */
MUST_USE bool gate_has_room(struct daemon *daemon, const struct token *token, const char *peer,
                            struct error *err);
/* store_append, counted against token's subject. */
bool gate_append(struct daemon *daemon, const struct token *token, const char *kind,
                 struct slice members);

/*
 * The last word on a decided call: it becomes a denial if the token has ended, is spent or is over
 * its rate, or if it is a change that the log could not take.
 */
void gate_admit(struct daemon *daemon, struct token *token, struct verdict *verdict);
void verdict_refuse(struct verdict *verdict, const struct error *err);

/* A record's members for who acts: subject, token and peer. */
void gate_emit_who(struct buf *out, const struct token *token, const char *peer);
/* And for a call: its method, its verdict and its redacted params. */
void gate_emit_call(struct daemon *daemon, struct buf *out, struct slice method,
                    struct slice params, const struct verdict *verdict);

/*
 * Records an allowed call, and calls done when it may be forwarded, or with why it may not: for a
 * change once the record is durable, and for a read at once.
 */
void gate_record(struct daemon *daemon, const struct token *token, struct slice members,
                 const struct verdict *verdict, change_done_fn *done, void *ctx);
/* Just before it is forwarded: time has passed since the decision, for the disk or a handshake. */
MUST_USE bool gate_still_allows(const struct daemon *daemon, const struct token *token,
                                const struct verdict *verdict, struct error *err);

/* Why a call is not carried out, for its client. Optional members are NULL. */
struct refusal {
	const char *reason;
	const char *message;
	const char *scope;
	const char *approval;
	const char *code; /* OpenClaw's own details.code */
	bool final;       /* it may have run, so it is not retryable whatever its reason */
	int64_t retry_ms; /* 0: soon */
};

struct refusal refusal_of(const struct verdict *verdict);
struct refusal refusal_of_error(const struct error *err);
/* Appends an error object in the gateway's format. */
void refusal_format(struct buf *out, const struct refusal *refusal);
int refusal_http_status(const struct refusal *refusal);
