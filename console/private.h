/* What the console's files share. */
#pragma once

#include "base/clock.h"
#include "base/crypto.h"
#include "console/console.h"
#include "gateway/exchange.h"

#define REASON_SIGNED_OUT "signed_out"
#define SESSION_LIFE_MS (12 * HOUR_MS)

/* A Unix user, as a local socket would name them. */
struct person {
	struct ucred peer;
	char user[256];
};

/* A secret that stands for a person: the code of a link until it is used, or a browser's. */
struct session {
	TAILQ_ENTRY(session) entry;
	struct digest secret;     /* its hash */
	struct digest key_secret; /* the hash of a second one, which the page never stores */
	struct person person;
	int64_t ends;      /* by clock_steady */
	int64_t link_life; /* of the session that this link would start; 0 if it is no link */
	char *passkey;     /* the fingerprint that signed it in, or NULL */
	LIST_HEAD(, console_call) calls;
};

struct console {
	struct console_env env;
	struct http_server *server;
	char *origin;
	TAILQ_HEAD(, session) sessions; /* oldest first */
	unsigned char nonce_key[SHA256_SIZE];
	json_t *spent_nonces; /* each with the time at which it ends anyway */
};

/* One request. session is set for the routes that need one. */
struct visit {
	struct console *console;
	struct http_exchange *exchange;
	const struct http_request *request;
	struct session *session;
	json_t *body;
};

/* reply.c: each adds the page's security headers. */
void reply_body(struct http_exchange *exchange, int status, const char *type, struct slice body);
void reply_begin(struct http_exchange *exchange, const char *type, loop_fn *more);
/* In the format of base/rpc.h. Takes the reference to result. */
void reply_result(struct http_exchange *exchange, json_t *result);
void reply_failure(struct http_exchange *exchange, int status, const struct error *err);

/* assets.c: false, and unanswered, if the path is none of the page's files. */
bool asset_serve(struct http_exchange *exchange, struct slice path);

/* sessions.c */
unsigned person_rights(const struct console *console, const struct person *person);
/* Appends a new secret to out, and gives its hash. */
struct digest secret_make(struct buf *out);
/* Appends the new secret to secret. */
struct session *session_start(struct console *console, const struct person *person, int64_t life_ms,
                              struct buf *secret);
struct session *session_find(struct console *console, struct slice secret);
void session_end(struct console *console, struct session *session);
/* Ends those whose time is up, or whose passkey has been removed. */
void sessions_sweep(struct console *console);
/* A record of the kind `console`. False if the log has no room. peer may be NULL. */
bool session_record(struct console *console, const struct session *session, const char *event,
                    const char *peer, struct error *err);

/* passkeys.c */
/* Commits that a key from signature_key signs in as op's user, and ends op. */
void passkey_claim(struct op *op, const json_t *key);
/* A new reference to the approver's key with that fingerprint, or NULL. */
MUST_USE json_t *passkey_enrolled(const struct console *console, const char *fingerprint);
void nonce_make(const struct console *console, struct buf *out);
void nonces_sweep(struct console *console);
/* Who signed {credential, nonce, assertion}. Appends their key's fingerprint. */
MUST_USE bool passkey_identify(struct console *console, const json_t *given, struct person *person,
                               struct buf *fingerprint, struct error *err);

/* signin.c and call.c: routes. Each answers the visit, now or later. */
void serve_nonce(const struct visit *visit);
void serve_sign_in(const struct visit *visit);
void serve_session(const struct visit *visit);
void serve_sign_out(const struct visit *visit);
void serve_call(const struct visit *visit);
/* Tells the browser that its session is over, and abandons its ops. */
void calls_end(struct session *session);
