/*
 * The approver's side of the queue: reading requests, deciding them, grants, and approvers' keys.
 * docs/reference/control-api.md describes the JSON. All but the two lists run on the event loop.
 */
#pragma once

#include "approvals/approvals.h"

#define REASON_NOT_APPROVER "not_an_approver"
#define REASON_ALREADY_DECIDED "already_decided"
#define REASON_NO_GRANT "grant_refused"

/* Gets a request without its params and preview, as one line of JSON. False stops with err. */
typedef bool approval_item_fn(void *ctx, struct slice summary, struct error *err);

/* The open ones, oldest first. Safe on any thread. */
MUST_USE bool approvals_list(struct store *store, approval_item_fn *each, void *ctx,
                             struct error *err);

struct approvals_page {
	const char *before;             /* only those held before this one; or NULL */
	uint64_t limit;                 /* and of those, the latest so many */
	char earlier[APPROVAL_ID_SIZE]; /* set to the `before` of the next page, if there is one */
};

/* The same for requests in any state. */
MUST_USE bool approvals_page(struct store *store, struct approvals_page *page,
                             approval_item_fn *each, void *ctx, struct error *err);
/* A new reference to the whole request. The id may be in capitals, or lack its dash. */
MUST_USE json_t *approvals_get(struct approvals *queue, const char *id, struct error *err);
/* Whether it has yet to reach its outcome. */
bool approval_is_open(const json_t *approval);

/* All borrowed. What does not apply is NULL or 0. */
struct ballot {
	bool approve;
	const char *user; /* the Unix user who casts it */
	const char *via; /* or the messenger's account, if `user` is the name that it votes under */
	const char *digest; /* of the request that they saw */
	const char *reason; /* of a denial */
	json_t *proof;      /* with one, the approver is whoever owns its key */
	int64_t grant_ms;   /* whole seconds, or GRANT_ALWAYS */
};

/* Gets the borrowed result once the change is durable, or NULL and err. Once, now or later. */
typedef void reviewed_fn(void *ctx, const json_t *result, const struct error *err);

/* The result is the request, just after this ballot. */
void approvals_vote(struct approvals *queue, const char *id, const struct ballot *ballot,
                    reviewed_fn *done, void *ctx);

/* A new array of the grants in force. */
MUST_USE json_t *approvals_grants(const struct approvals *queue);
void approvals_revoke_grant(struct approvals *queue, const char *id, const char *user,
                            reviewed_fn *done, void *ctx);

/* A new array of the approvers' keys: each is a key of approvals/signature.h, with a `name`. */
MUST_USE json_t *approvers_list(const struct approvals *queue);

/* All borrowed. */
struct key_change {
	const char *name;
	json_t *add;             /* from signature_key; NULL to remove */
	const char *fingerprint; /* to remove just that key of theirs, or NULL */
	const char *user;
	bool owner;     /* root or the daemon's user, who alone may add the first key unsigned */
	json_t *proofs; /* an array, or NULL */
};

/* Appends the text that its proofs sign. It holds for this change, until any other is made. */
void approvers_statement(const struct approvals *queue, const struct key_change *change,
                         struct buf *out);
/* The result is {keys}: those that were added or removed. */
void approvers_change(struct approvals *queue, const struct key_change *change, reviewed_fn *done,
                      void *ctx);
