#include "approvals/receipt.h"

#include <inttypes.h>

#include "approvals/signature.h"
#include "audit/log.h"
#include "audit/review.h"

struct reading {
	struct tree_head head;
	json_t *proved;
	int64_t last_seq;
};

static json_t *
open_record(struct reading *reading, const json_t *entry, struct error *err)
{
	struct slice line = json_slice(json_object_get(entry, "record"));
	int64_t seq = json_get_int(entry, "seq", -1);
	struct digest leaf = merkle_leaf(line);
	struct proof proof;

	if (seq <= reading->last_seq) {
		error_set(err, "its records are repeated or out of order");
		return NULL;
	}
	reading->last_seq = seq;
	if (!proof_from_json(json_object_get(entry, "proof"), &proof) ||
	    !merkle_includes(&reading->head, (uint64_t)seq, &leaf, &proof)) {
		error_set(err, "record %" PRId64 " is not in the signed log", seq);
		return NULL;
	}
	return json_parse(line, err);
}

/* The statement is made afresh, so that a signature for another request cannot stand in. */
static bool
add_vote(json_t *proved, const json_t *vote, struct error *err)
{
	autobuf struct buf statement = { 0 };
	autobuf struct buf fingerprint = { 0 };

	if (json_object_get(vote, "signature")) {
		approval_statement(&statement, json_get_str(proved, "digest"), vote_grant(vote));
		if (!signature_check(vote, vote, SIGN_APPROVAL, buf_slice(&statement), err) ||
		    !signature_signer(vote, &fingerprint, err))
			return false;
	}
	json_array_append_new(json_object_get(proved, "votes"),
	                      json_pack("{sO* ss* sO*}", "approver",
	                                json_object_get(vote, "approver"), "fingerprint",
	                                fingerprint.data, "grant", json_object_get(vote, "grant")));
	return true;
}

static bool
add_record(json_t *proved, const json_t *record, struct error *err)
{
	if (!json_member_is(record, "kind", "approval") ||
	    !json_equal(json_object_get(record, "approval"), json_object_get(proved, "approval")))
		return error_set(err, "it holds a record of something else");
	if (json_member_is(record, "event", "held"))
		json_object_set_new(proved, "digest", json_string(approval_digest(record).text));
	if (!json_object_get(proved, "digest"))
		return error_set(err, "it lacks the request");
	if (!json_member_is(record, "digest", json_get_str(proved, "digest")))
		return error_set(err, "its request does not have the digest that was decided on");
	if (json_get_str(record, "outcome"))
		json_object_set(proved, "outcome", json_object_get(record, "outcome"));
	if (json_member_is(record, "event", "voted") || json_member_is(record, "event", "approved"))
		return add_vote(proved, record, err);
	return true;
}

static bool
read_receipt(struct reading *reading, const json_t *receipt, const struct log_key *key,
             struct error *err)
{
	const json_t *records = json_object_get(receipt, "records");

	if (json_get_int(receipt, "version", 0) > RECEIPT_VERSION)
		return error_set(err, "a newer gatelatch wrote it; check it with that one");
	if (json_get_int(receipt, "version", 0) < 1 || !json_get_str(receipt, "approval"))
		return error_set(err, "it is not what `gatelatch audit receipt` writes");
	if (!checkpoint_open(json_slice(json_object_get(receipt, "checkpoint")), key,
	                     &reading->head, err))
		return error_wrap(err, "its checkpoint");
	for (size_t i = 0; i < json_array_size(records); i++) {
		json_auto_t *record = open_record(reading, json_array_get(records, i), err);

		if (!record || !add_record(reading->proved, record, err))
			return false;
	}
	return json_object_get(reading->proved, "outcome") ||
	       error_set(err, "it lacks the outcome");
}

json_t *
receipt_check(const json_t *receipt, const struct log_key *key, struct error *err)
{
	json_auto_t *proved =
	    json_pack("{sb so sO* s[]}", "ok", true, "origin", json_text(slice_of(key->origin)),
	              "approval", json_object_get(receipt, "approval"), "votes");
	struct reading reading = { .proved = proved, .last_seq = -1 };

	return read_receipt(&reading, receipt, key, err) ? TAKE(proved) : NULL;
}
