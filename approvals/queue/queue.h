/*
 * The inside of the queue. A request does one thing at a time: while it waits on the store, the
 * gateway or the judge it is busy, and afterwards held_step picks the next thing. Its state changes
 * only when the change is durable.
 */
#pragma once

#include <sys/queue.h>

#include "approvals/preview/preview.h"
#include "approvals/review.h"
#include "audit/store.h"
#include "base/seal.h"
#include "policies/approval_rules.h"

/* Tables, by id. */
#define TABLE_SUMMARY "approvals"
#define TABLE_SHOWN "approvals.shown"
#define TABLE_SEALED "approvals.sealed"
#define TABLE_ANSWER "approvals.answer"
/* Ids, by the time that they were held. */
#define TABLE_ALL "approvals.all"
#define TABLE_LIVE "approvals.live"

enum state {
	STATE_NEW, /* being previewed; never stored */
	STATE_PENDING,
	STATE_APPROVED,
	STATE_SENDING,
	STATE_APPLIED,
	STATE_FAILED,
	STATE_UNKNOWN,
	STATE_DENIED,
	STATE_EXPIRED,
	STATE_CANCELLED,
	STATE_STALE,
};

struct held;

typedef void held_saved_fn(struct held *held, const struct error *err);

/* A ballot that waits its turn. */
struct queued_vote {
	json_t *vote; /* its signature is already checked */
	bool approve;
	reviewed_fn *done;
	void *ctx;
	STAILQ_ENTRY(queued_vote) link;
};

struct held {
	struct approvals *queue;
	char id[APPROVAL_ID_SIZE];
	enum state state;
	int64_t expires;

	json_t *summary; /* who asks, and how it stands */
	json_t *shown;   /* params and preview, redacted; NULL after stored_shed */
	json_t *sealed;  /* the exact call, and what it was compared with */
	struct buf answer;
	struct buf conflict; /* from preview_emit_conflict, if another write made it stale */

	struct waiter *waiters;
	STAILQ_HEAD(, queued_vote) queued_votes;
	const char *cancel; /* static; why it must be cancelled at its next step */
	bool busy;
	bool dropped;  /* nobody can join or collect it any more */
	bool replayed; /* it had ended before its waiters came */
	bool outdated; /* its outcome is no longer worth collecting */
	bool unsaved;  /* the store lacks its end */
	unsigned owed; /* further callbacks from the store */

	/* While it is being previewed or applied. */
	struct live_state live;
	struct buf call_record;
	bool applying;
	int64_t retry_at; /* on the steady clock */
	unsigned conflicts;

	/* While it is being saved. */
	json_t *draft;
	json_t *grant;
	held_saved_fn *saved;

	TAILQ_ENTRY(held) link;
};

struct approvals {
	struct approvals_env env;
	struct seal_key key;
	TAILQ_HEAD(, held) requests; /* the open ones, and those with an outcome to collect */
	struct approvals_watcher *watchers;
	struct approvals_watcher *next_watcher; /* so that one can leave from its callback */
	json_t *grants;                         /* by id */
	json_t *approvers;                      /* {generation, keys} */
	bool approvers_busy;
	json_t *revisions; /* see preview_note_write */
};

static inline bool
state_is_open(enum state state)
{
	return state <= STATE_SENDING;
}

/* A member of the summary, borrowed; empty if it has none. */
static inline const char *
held_text(const struct held *held, const char *key)
{
	const char *text = json_get_str(held->summary, key);

	return text ? text : "";
}

static inline bool
by_stranger(const json_t *object)
{
	return json_is_true(json_object_get(object, "byStranger"));
}

static inline enum applier
held_applier(const struct held *held)
{
	return (enum applier)json_get_int(held->sealed, "applier", APPLY_BY_GATEWAY);
}

/* queue.c */
struct held *held_new(struct approvals *queue);
struct held *held_find(const struct approvals *queue, const char *id);
/* Sets held->cancel if all the tokens that asked for it have been revoked. */
void held_check_token(struct held *held);
/* Does what is due. It may free held. */
void held_step(struct held *held);
const struct approval_rules *queue_rules(const struct approvals *queue);
void queue_announce(struct held *held);

/* state.c */
/* STATE_NEW if it names none. */
enum state state_of(const json_t *summary);
/* The summary as it will be after the next save, borrowed. */
json_t *held_draft(struct held *held);
/* Adds an `approval` record: who asked for what, and then members, whose reference it takes. */
void held_record(struct held *held, struct change *change, const char *event, json_t *members);
/* Commits the draft in that state, with change. Then calls saved, if not NULL, and steps. */
void held_save(struct held *held, enum state state, struct change *change, held_saved_fn *saved);
/* Records and saves an end that has already come about. members, which it takes, may be NULL. */
void held_end(struct held *held, enum state state, json_t *members, const char *format, ...)
    PRINTF(4, 5);

/* stored.c */
void stored_put_request(const struct held *held, struct change *change);
void stored_put_summary(const struct held *held, const json_t *summary, struct change *change);
void stored_put_answer(const struct held *held, struct change *change);
/*
 * Frees all of an ended request but what finds it again, since its outcome may wait long for an
 * identical call. The second reads the answer back, for that call.
 */
void stored_shed(struct held *held);
void stored_get_answer(struct held *held);
/* Deletes all that only a live request needs. */
void stored_drop(const struct held *held, struct change *change);
MUST_USE bool stored_load(struct approvals *queue, struct error *err);
/* Each is a new reference. Safe on any thread. */
MUST_USE json_t *stored_get_summary(struct store *store, struct slice id, struct error *err);
MUST_USE json_t *stored_get_shown(struct store *store, struct slice id, struct error *err);
/* False, with the error. */
bool stored_not_found(struct slice id, struct error *err);
MUST_USE bool stored_id_taken(struct store *store, const char *id);
/* A new reference to a stored object of a version that this program knows. */
MUST_USE json_t *stored_parse(struct slice text, struct error *err);
/* For checking a row as it is loaded. The first is false, with the error. */
bool stored_damaged(const char *what, struct slice key, struct error *err);
bool stored_has_id(const json_t *object, struct slice key);
/* Whether list is an array, and each of its items has that string. */
bool stored_all_have(const json_t *list, const char *member);
void stored_put(struct change *change, const char *table, const char *key, const json_t *value);
/* change_record, for an object's members. */
void stored_record(struct change *change, const char *kind, const json_t *members);

/* view.c: a new reference to the whole request. */
MUST_USE json_t *held_view(const struct held *held);

/* waiters.c */
void waiter_attach(struct waiter *waiter, struct held *held);
void waiters_tell(struct held *held);
void waiters_finish(struct held *held, const struct outcome *outcome);
/* Hands an ended request's outcome to its waiters, or keeps it for a later identical call. */
void waiters_deliver(struct held *held);

/* apply.c */
void held_apply(struct held *held);
/* Starts held->live on the sealed call. */
void held_read_live(struct held *held, live_state_done_fn *done);

/* votes.c */
/* Deals with the first queued vote. */
void votes_count(struct held *held);

/* quorum.c */
/* The strictest of the rules for a summary's effects; its `approvers` means nothing. */
struct approval_rule quorum_rule(const struct approvals *queue, const json_t *summary);
/* Whether a vote counts towards any of those rules. */
MUST_USE bool quorum_admits(const struct approvals *queue, const json_t *summary,
                            const json_t *vote, struct error *err);
bool quorum_met(const struct approvals *queue, const json_t *summary, const json_t *votes);
/* Sets quorum, requireSignature and approvers, from the policy in force. */
void quorum_describe(const struct approvals *queue, json_t *summary);

/* lasting.c */
MUST_USE bool lasting_possible(const struct held *held, struct error *err);
/* A new object: what a request must share with a lasting grant. */
MUST_USE json_t *lasting_terms(const struct held *held);
/* A new string that says what such terms cover. */
MUST_USE json_t *lasting_describe(const json_t *terms, bool strangers);

/* grants.c */
MUST_USE bool grants_load(struct approvals *queue, struct error *err);
void grants_tick(struct approvals *queue);
void grants_cancel_token(struct approvals *queue, const char *token);
MUST_USE bool grant_possible(const struct held *held, int64_t ms, struct error *err);
/* A new grant, added to change. It counts once it is put in queue->grants. */
MUST_USE json_t *grant_make(struct held *held, json_t *votes, int64_t ms, struct change *change);
/* A new string that says what a grant covers, or what one made from this summary would. */
MUST_USE json_t *grant_describe(const json_t *object);
/* Whether or not its time has run out. A NULL grant covers nothing. */
bool grant_covers(const json_t *grant, const struct held *held);
/* Borrowed; NULL if no grant in force covers it. Says why one that comes close does not. */
json_t *grant_find(const struct held *held, struct buf *unused);
void grant_use(json_t *grant, struct change *change);

/* approvers.c */
MUST_USE bool approvers_load(struct approvals *queue, struct error *err);
/* Borrowed; NULL if no approver has that key. */
json_t *approvers_find(const struct approvals *queue, const char *fingerprint);
/* A new vote, if the proof is an approver's signature of the statement. */
MUST_USE json_t *approvers_verify(const struct approvals *queue, json_t *proof,
                                  const char *namespace, struct slice statement, struct error *err);
