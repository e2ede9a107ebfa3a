/*
 * The life of a held request, from the moment that it is held to its outcome. It all runs on the
 * event loop. No callback is made before the function that was given it has returned.
 */
#pragma once

#include "base/json.h"
#include "policies/decide.h"

#define REASON_PENDING "approval_pending"
#define REASON_APPROVAL_DENIED "approval_denied"
#define REASON_APPROVAL_EXPIRED "approval_expired"
#define REASON_APPROVAL_STALE "approval_stale"

/* What a jail asks for to reach a host, and the start of what an agent asks for to use a tool. */
#define METHOD_CONNECT "egress.connect"
#define METHOD_TOOL "tool."

/* Whom a restore is held under. Not the user, so that a lone operator can approve their own. */
#define RESTORE_SUBJECT "restore"
/* A restore that the gateway has no one method for, and the read that shows it. */
#define METHOD_RESTORE "history.restore"
#define METHOD_RESTORE_PREVIEW "history.preview"

#define APPROVAL_ID_SIZE sizeof("k7m2-x9qd")
#define GRANT_ID_SIZE sizeof("g-12345678")
/* Larger params are more than a person can judge, and are refused. */
#define APPROVAL_MAX_PARAMS ((size_t)2 << 20)

struct approvals;
struct held;
struct redactor;
struct store;

typedef void judged_fn(void *ctx, const struct verdict *verdict);

/* Copied; what it points to must outlive the queue. Without every callback, it does not open. */
struct approvals_env {
	struct store *store;
	struct redactor *redactor;
	const char *keys; /* the folder of keys; the sealing key is made there on first use */
	struct caller gateway;
	struct caller plugin;  /* for APPLY_BY_PLUGIN */
	struct caller history; /* for APPLY_BY_HISTORY */

	void *ctx;
	const struct policy *(*policy)(void *ctx);
	/*
	 * Decides again, on fresh facts, just before a request is sent. It copies the request, and
	 * calls done exactly once, now or later. A denial for REASON_NO_UPSTREAM is tried again.
	 */
	void (*judge)(void *ctx, const struct request *request, judged_fn *done, void *done_ctx);
	/* A request waits while this is true. stops says that it only stops things. */
	bool (*lockdown)(void *ctx, bool stops);
	/* Whether the gateway is there, so that `sending` is not written in vain. */
	bool (*reachable)(void *ctx);
	/* Catches a revocation whose approvals_cancel_token was lost in a crash. */
	bool (*revoked)(void *ctx, const char *token);
};

/* Who carries out a request once it is approved. */
enum applier {
	APPLY_BY_GATEWAY,
	/*
	 * The plugin, through env.plugin. Its methods workspace.files.get and workspace.files.set
	 * take and give what agents.files.get and .set do, for any path; a null content deletes.
	 */
	APPLY_BY_PLUGIN,
	/*
	 * The asker, as for a held tool call. Nothing is sent: exactly one waiter, now or through a
	 * later identical request, gets an ok outcome, and that is its permission to go ahead.
	 */
	APPLY_BY_ASKER,
	/* The history, through env.history, for METHOD_RESTORE. */
	APPLY_BY_HISTORY,
};

/* What an approver and a lasting grant must know of an agent's tool call. */
struct tool_use {
	bool by_stranger;
	const char *read_only_of; /* the MCP server that marks the tool as read-only; or NULL */
	const char *untrusted;    /* the source of such text that its session has read; or NULL */
	const char *run, *started_by; /* its turn; or NULL */
};

/* All borrowed. Text that does not apply is NULL. */
struct ask {
	struct request request; /* without scopes, as for an agent, it is not judged again */
	/* Of this, what verdict_emit writes, and native, effects, secrets, reply and send_. */
	const struct verdict *verdict;
	enum applier applier;
	const char *token;  /* the token's id */
	const char *minter; /* the Unix user who minted it */
	const char *peer;
	const char *id; /* from approvals_new_id; used if it is still free */
	struct tool_use tool;
	struct slice members; /* more for its `call` record, such as conn, as base/emit.h writes */
};

/* Valid during the callback. */
struct outcome {
	const char *id; /* NULL if the request was refused before it was held */
	bool ok;
	const char *grant; /* the one that approved it, or that it made; or NULL */
	/* Set when gatelatch itself refuses: the reason, and a message for the client. */
	const char *reason;
	const char *message;
	struct slice details; /* members that the gateway's own error would have had */
	/* Otherwise the gateway's payload if ok, or its error object. */
	struct slice body;
};

/* Lives inside its owner, who sets the two callbacks and zeroes the rest. */
struct waiter {
	/* Optional: it is durable, and waits. Not called if it is refused or ends at once. */
	void (*held)(struct waiter *waiter, const char *id);
	/* Called once. The waiter is detached by then, and may be freed. */
	void (*done)(struct waiter *waiter, const struct outcome *outcome);

	struct held *request; /* private */
	struct waiter *next;  /* private */
	bool told;            /* private */
};

/* Loads the open requests. One that was being sent when the daemon died becomes `unknown`. */
MUST_USE struct approvals *approvals_open(const struct approvals_env *env, struct error *err);
/* Call it last: the store, the callers and the judge must make no callback afterwards. */
void approvals_close(struct approvals *queue);
/* Call it a few times a second: it expires requests, and retries those that wait. */
void approvals_tick(struct approvals *queue);

/*
 * Holds a request, joins an identical open one, or collects its undelivered outcome. It writes the
 * `call` record, and all later ones. False, with a reason for the client and a `refusal` record, if
 * it is refused at once; the waiter is then not used.
 */
MUST_USE bool approvals_hold(struct approvals *queue, const struct ask *ask, struct waiter *waiter,
                             struct error *err);
/* An id that no request has. */
void approvals_new_id(const struct approvals *queue, char id[APPROVAL_ID_SIZE]);
/* The request goes on, and its outcome waits to be collected. Safe on a detached waiter. */
void waiter_detach(struct waiter *waiter);
/* Whether its request has the votes, and is on its way. */
bool waiter_is_approved(const struct waiter *waiter);
/* Appends the message that goes with REASON_PENDING. */
void approvals_pending_message(struct buf *out, const char *id, bool approved);

/* Whether a grant has been neither revoked nor removed. */
bool approvals_have_grant(const struct approvals *queue, const char *id);

/* For a token that was revoked, not one that expired: cancels what it asked for. */
void approvals_cancel_token(struct approvals *queue, const char *token);
/* A token_needed_fn: whether a request or a grant would be cancelled with that token. */
bool approvals_need_token(void *ctx, const char *token);

/* Lives inside its owner. changed gets a request, as approvals.get gives it, after each step. */
struct approvals_watcher {
	void (*changed)(struct approvals_watcher *watcher, const json_t *approval);
	struct approvals_watcher *next; /* private */
};

void approvals_watch(struct approvals *queue, struct approvals_watcher *watcher);
/* A watcher may remove itself from within changed. */
void approvals_unwatch(struct approvals *queue, struct approvals_watcher *watcher);
