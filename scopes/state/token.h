/* One token, and finding it among all that are known. */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/json.h"
#include "scopes/scope.h"

#define TOKEN_ISSUER "gatelatch"
#define TOKEN_AUDIENCE "openclaw"
#define TOKEN_ID_SIZE 17
#define TOKEN_MAX_LEN 8192
#define TOKEN_DEFAULT_TTL (15 * MINUTE_MS)
#define TOKEN_MAX_TTL DAY_MS
#define GRANT_MAX_LIFE (30 * DAY_MS)
#define API_KEY_MAX_LIFE (90 * DAY_MS)
#define API_KEY_NOTICE (7 * DAY_MS)
/* What the path of every route that a key opens starts with. */
#define API_KEY_ROUTES "/v1/"
/* How long a leased token waits for its holder, also after the daemon has restarted. */
#define LEASE_GRACE (30 * SECOND_MS)
/* How long a device's link waits to be opened. */
#define ENROL_WINDOW (15 * MINUTE_MS)

#define REFRESH_PREFIX "glr_"
#define DEVICE_PREFIX "gld_"
#define API_KEY_PREFIX "glk_"

#define NODE_TOKEN_CURE \
	"a node needs a token from `gatelatch token mint --subject NAME --role node`"

/* Why a token is refused. */
#define REASON_TOKEN_INVALID "token_invalid"
#define REASON_TOKEN_EXPIRED "token_expired"
#define REASON_TOKEN_REVOKED "token_revoked"
#define REASON_TOKEN_SPENT "token_spent"
#define REASON_RATE_LIMITED "rate_limited"

struct store;
struct tokens;

/* An access token opens the gateway, and an API key a few routes. Grants yield access tokens. */
enum token_kind {
	TOKEN_ACCESS,
	TOKEN_REFRESH,
	TOKEN_DEVICE,
	TOKEN_API_KEY,
};

enum token_state {
	TOKEN_LIVE,
	TOKEN_EXPIRED,
	TOKEN_REVOKED,
};

/* Counted: see token_hold. Outside scopes/ it is read-only. */
struct token {
	char id[TOKEN_ID_SIZE];
	enum token_kind kind;
	enum token_state state;
	char *subject;
	char *minter;  /* the Unix user who minted it, or its root */
	char *role;    /* where its scopes came from, or NULL */
	char *session; /* of the worker that it is for; or NULL */
	char *device;  /* the name of the enrolled device that it is, or belongs to; or NULL */
	struct scopes scopes;
	struct token *parent; /* held; or NULL */
	int64_t issued;
	int64_t expires;
	int64_t uses_left; /* -1 without a limit */
	int64_t renew_ttl; /* of the tokens that a grant yields */

	bool leased;   /* it lasts only while its holder stays connected to the daemon */
	bool attended; /* and that holder is here */
	bool enrolled; /* a device whose link has been used */
	/* Of a node's grant: its approved `name` and `commands`, and perhaps `signedAt`. */
	json_t *pairing;

	/* Private to scopes/. */
	unsigned holds;
	int64_t deadline;     /* when it ends, on the steady clock */
	struct digest secret; /* of the text that presents it */
	struct digest family; /* of a refresh grant's lasting half, or an enrolled device's key */
	bool verified;        /* its signature has been checked */
	bool warned;          /* of an API key's end */
	char key[44];         /* the id of the key that signed it */
	char parent_id[TOKEN_ID_SIZE];
	TAILQ_ENTRY(token) by_age;
	TAILQ_ENTRY(token) by_subject;
	TAILQ_ENTRY(token) by_parent;
	TAILQ_HEAD(, token) children;
	LIST_ENTRY(token) by_id;
	LIST_ENTRY(token) by_secret;
};

static inline bool
token_is_grant(enum token_kind kind)
{
	return kind != TOKEN_ACCESS && kind != TOKEN_API_KEY;
}

/* A token has expired or been revoked. Called again if an expired token is later revoked. */
typedef void token_ended_fn(void *ctx, const struct token *token);
typedef bool token_needed_fn(void *ctx, const char *id);
/* A change is durable, or err says why not. Called once, never before the function returns. */
typedef void tokens_done_fn(void *ctx, const struct error *err);

/* Who asks, for the record. Either may be NULL. */
struct actor {
	const char *user;
	const char *peer;
};

/* Borrowed; NULL if no such token is known. One is forgotten a day after it expires. */
struct token *tokens_find(const struct tokens *tokens, struct slice id);

/* Whether a token with these scopes is a node's, or an app's. */
static inline bool
scopes_make_node(const struct scopes *scopes)
{
	return scopes_mention(scopes, SLICE("node:connect"));
}

struct token *token_hold(struct token *token);
/* Takes NULL. */
void token_release(struct token *token);

/* From the oldest: the token after this one, or the first for NULL. Borrowed. */
struct token *tokens_next(const struct tokens *tokens, const struct token *token);

/* A new object that describes it, without any secret. */
MUST_USE json_t *token_describe(const struct token *token);

/*
 * An ended token is not forgotten while needed is true of its id or a descendant's, so that
 * revoking it still cancels what it asked for.
 */
void tokens_keep_while(struct tokens *tokens, token_needed_fn *needed, void *ctx);
