/* Approving and denying. Ballots for one request are counted one at a time, as they came. */
#include <strings.h>

#include "approvals/queue/queue.h"
#include "approvals/signature.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"

#define MAX_REASON 1000

static void
answer_first(struct held *held, const struct error *err)
{
	autofree struct queued_vote *queued = STAILQ_FIRST(&held->queued_votes);
	json_auto_t *view = err ? NULL : held_view(held);

	STAILQ_REMOVE_HEAD(&held->queued_votes, link);
	json_decref(queued->vote);
	queued->done(queued->ctx, view, err);
}

static void
on_counted(struct held *held, const struct error *err)
{
	json_auto_t *grant = TAKE(held->grant);

	if (grant && !err)
		json_object_set(held->queue->grants, json_get_str(grant, "id"), grant);
	answer_first(held, err);
}

static bool
too_late(const json_t *approval, struct error *err)
{
	const char *reason = json_get_str(approval, "reason");

	return error_as(err, REASON_ALREADY_DECIDED, "request %s is already %s%s%s",
	                json_get_str(approval, "id"), json_get_str(approval, "state"),
	                reason ? ": " : "", reason ? reason : "");
}

static bool
same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* An unsigned vote proves only a Unix user, so that user's other votes may be the same person's. */
static bool
same_person(const json_t *a, const json_t *b)
{
	bool both_signed = json_object_get(a, "fingerprint") && json_object_get(b, "fingerprint");

	return same_member(a, b, "approver") || (!both_signed && same_member(a, b, "user"));
}

/* A grant lasts as long as the least that any voter offered. */
static int64_t
agreed_grant(const json_t *votes)
{
	int64_t least = INT64_MAX;
	json_t *vote;
	size_t at;

	json_array_foreach (votes, at, vote)
		if (vote_grant(vote) < least)
			least = vote_grant(vote);
	return least;
}

/* A new array: the votes that still count, with this one in place of any of the same person. */
static json_t *
with_vote(const struct held *held, json_t *vote, bool *repeated)
{
	json_t *votes = json_array();
	struct error why;
	json_t *earlier;
	size_t at;

	json_array_foreach (json_object_get(held->summary, "votes"), at, earlier) {
		if (!quorum_admits(held->queue, held->summary, earlier, &why))
			continue;
		if (same_person(earlier, vote))
			*repeated = true;
		else
			json_array_append(votes, earlier);
	}
	json_array_append(votes, vote);
	return votes;
}

static bool
approve(struct held *held, json_t *vote, struct error *err)
{
	int64_t grant_ms = vote_grant(vote);
	struct change change = { 0 };
	bool repeated = false;

	if (held->state != STATE_PENDING)
		return too_late(held->summary, err);
	if (!quorum_admits(held->queue, held->summary, vote, err) ||
	    (grant_ms > 0 && !grant_possible(held, grant_ms, err)))
		return false;

	json_auto_t *votes = with_vote(held, vote, &repeated);
	bool met = quorum_met(held->queue, held->summary, votes);

	if (repeated && !met)
		return error_as(err, REASON_NOT_APPROVER,
		                "you have already approved %s; it needs another approver",
		                held->id);
	json_object_set(held_draft(held), "votes", votes);
	quorum_describe(held->queue, held_draft(held));
	if (met)
		json_object_set(held_draft(held), "approver", json_object_get(vote, "approver"));
	held_record(held, &change, met ? "approved" : "voted", json_copy(vote));
	if (met && agreed_grant(votes) > 0)
		held->grant = grant_make(held, votes, agreed_grant(votes), &change);
	held_save(held, met ? STATE_APPROVED : STATE_PENDING, &change, on_counted);
	return true;
}

/* Saying no is always safe, so it takes neither a signature nor a place on the policy's list. */
static bool
deny(struct held *held, json_t *vote, struct error *err)
{
	struct change change = { 0 };

	if (!state_is_open(held->state))
		return too_late(held->summary, err);
	if (strcasecmp(json_get_str(vote, "approver"), held_text(held, "subject")) == 0)
		return quorum_admits(held->queue, held->summary, vote, err);

	json_t *members = json_copy(vote);

	json_object_set(held_draft(held), "approver", json_object_get(vote, "approver"));
	json_object_set(held_draft(held), "reason", json_object_get(vote, "reason"));
	json_object_set_new(members, "outcome", json_string("denied"));
	held_record(held, &change, "denied", members);
	held_save(held, STATE_DENIED, &change, on_counted);
	return true;
}

void
votes_count(struct held *held)
{
	struct queued_vote *queued = STAILQ_FIRST(&held->queued_votes);
	struct error err;

	if (held->dropped && state_is_open(held->state))
		error_set(&err, "gatelatch is stopping; try again once it is back");
	else if (queued->approve ? approve(held, queued->vote, &err)
	                         : deny(held, queued->vote, &err))
		return;
	answer_first(held, &err);
}

static json_t *
read_ballot(const struct held *held, const struct ballot *ballot, struct error *err)
{
	const char *digest = held_text(held, "digest");
	autobuf struct buf text = { 0 };
	json_t *vote = NULL;

	if (ballot->digest && strcmp(ballot->digest, digest) != 0) {
		error_as(err, REASON_USAGE, "that is not the digest of request %s", held->id);
	} else if (ballot->reason && strlen(ballot->reason) > MAX_REASON) {
		error_as(err, REASON_USAGE, "the reason is longer than %d bytes", MAX_REASON);
	} else if (ballot->approve && ballot->proof) {
		approval_statement(&text, digest, ballot->grant_ms);
		vote = approvers_verify(held->queue, ballot->proof, SIGN_APPROVAL, buf_slice(&text),
		                        err);
	} else {
		vote = json_pack("{so}", "approver", json_text(slice_of(ballot->user)));
	}
	if (!vote)
		return NULL;
	json_object_set_new(vote, "user", json_text(slice_of(ballot->user)));
	if (ballot->via)
		json_object_set_new(vote, "via", json_string(ballot->via));
	json_object_set_new(vote, "votedAt", json_string(clock_format(clock_now()).text));
	if (ballot->approve && ballot->grant_ms == GRANT_ALWAYS)
		json_object_set_new(vote, "always", json_true());
	else if (ballot->approve && ballot->grant_ms > 0)
		json_object_set_new(vote, "grantMs", json_integer(ballot->grant_ms));
	if (!ballot->approve && ballot->reason && *ballot->reason) {
		redact_text(held->queue->env.redactor, &text, slice_of(ballot->reason));
		json_object_set_new(vote, "reason", json_text(buf_slice(&text)));
	}
	return vote;
}

void
approvals_vote(struct approvals *queue, const char *id, const struct ballot *ballot,
               reviewed_fn *done, void *ctx)
{
	struct error err;
	json_auto_t *approval = approvals_get(queue, id, &err);
	struct held *held = approval ? held_find(queue, json_get_str(approval, "id")) : NULL;
	json_t *vote = held ? read_ballot(held, ballot, &err) : NULL;

	if (approval && !held)
		too_late(approval, &err);
	if (!vote) {
		done(ctx, NULL, &err);
		return;
	}

	struct queued_vote *queued = NEW(struct queued_vote);

	*queued = (struct queued_vote){
		.vote = vote, .approve = ballot->approve, .done = done, .ctx = ctx
	};
	STAILQ_INSERT_TAIL(&held->queued_votes, queued, link);
	held_step(held);
}
