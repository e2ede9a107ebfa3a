/* Checkpoints, the list of archives, proofs and receipts. */
#include "audit/review/ask.h"
#include "audit/store.h"
#include "base/encode.h"
#include "base/scan.h"

static json_t *
describe_head(struct store *store, struct tree_head *head, struct error *err)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf verifier = { 0 };
	autobuf struct buf root = { 0 };
	struct log_key key;

	if (!log_head(store, head, &text, err) || !log_public_key(store, &key, err))
		return NULL;
	log_key_format(&verifier, &key);
	base64_encode(&root, digest_slice(&head->root));
	return json_pack("{so sI ss so so}", "origin", json_text(slice_of(key.origin)), "size",
	                 (json_int_t)head->size, "root", root.data, "key",
	                 json_text(buf_slice(&verifier)), "checkpoint",
	                 json_text(buf_slice(&text)));
}

json_t *
review_checkpoint(const struct question *ask, struct error *err)
{
	struct tree_head head;

	return ask_read(ask, "", NULL, err) ? describe_head(ask->store, &head, err) : NULL;
}

json_t *
review_archives(const struct question *ask, struct error *err)
{
	json_t *archives = ask_read(ask, "", NULL, err) ? log_archives(ask->store, err) : NULL;

	return archives ? json_pack("{so}", "archives", archives) : NULL;
}

static bool
keep_line(void *ctx, struct slice line, UNUSED struct error *err)
{
	json_object_set_new(ctx, "record", json_text(line));
	return true;
}

json_t *
review_prove(const struct question *ask, struct error *err)
{
	bool growth = json_object_get(ask->params, "older");
	const char *name = growth ? "older" : "seq";
	uint64_t number = UINT64_MAX;
	struct tree_head head;

	if (!ask_read(ask, name, NULL, err) || !ask_number(ask, name, &number, err))
		return NULL;
	if (number == UINT64_MAX) {
		error_as(err, REASON_USAGE, "name a record, or an older size of the log");
		return NULL;
	}

	json_auto_t *result = describe_head(ask->store, &head, err);

	if (!result)
		return NULL;

	json_t *proof =
	    (growth ? log_prove_growth : log_prove_record)(ask->store, &head, number, err);

	if (!proof)
		return NULL;
	json_object_set_new(result, name, json_integer((json_int_t)number));
	json_object_set_new(result, "proof", proof);
	if (!growth && !log_each(ask->store, NULL, (struct range){ number, number + 1 }, keep_line,
	                         result, err))
		return NULL;
	return TAKE(result);
}

struct receipt {
	struct store *store;
	struct tree_head head;
	json_t *records;
	int64_t held; /* the number of its first record; 0 if that was not found */
	bool ended;
};

static bool
add_proved(void *ctx, struct slice line, struct error *err)
{
	struct receipt *receipt = ctx;
	int64_t seq;

	if (!scan_int(scan_get(line, "seq"), &seq))
		return error_set(err, "a record is unreadable; run `gatelatch audit verify`");

	json_t *proof = log_prove_record(receipt->store, &receipt->head, (uint64_t)seq, err);

	if (!proof)
		return false;
	if (scan_string_is(scan_get(line, "event"), "held"))
		receipt->held = seq;
	receipt->ended |= scan_get(line, "outcome").ptr != NULL;
	json_array_append_new(receipt->records,
	                      json_pack("{sI so so}", "seq", (json_int_t)seq, "record",
	                                json_text(line), "proof", proof));
	return true;
}

static bool
gather(struct receipt *receipt, struct slice id, struct error *err)
{
	autofilter struct filter filter = { 0 };

	filter_want(&filter, FIELD_KIND, SLICE("approval"));
	filter_want(&filter, FIELD_APPROVAL, id);
	if (!log_each(receipt->store, &filter, (struct range){ 0, receipt->head.size }, add_proved,
	              receipt, err))
		return false;

	json_auto_t *missing = log_take_missing(receipt->store);
	json_t *archive;
	size_t i;

	/* The index cannot rule out an earlier archive that shares a block with the request. */
	json_array_foreach (missing, i, archive)
		if (json_get_int(archive, "last", 0) >= receipt->held)
			return error_as(
			    err, REASON_ARCHIVE_ABSENT,
			    "the archive with records of request %.*s is not here; put %s "
			    "back into " ARCHIVE_FOLDER "/ in the state folder",
			    SLICE_ARG(id), json_get_str(archive, "file"));
	if (json_array_size(receipt->records) == 0)
		return error_as(
		    err, REASON_NOT_FOUND,
		    "the log has no request %.*s; `gatelatch approvals list --all` shows them",
		    SLICE_ARG(id));
	return receipt->ended ||
	       error_set(err, "request %.*s is still open; a receipt needs its outcome",
	                 SLICE_ARG(id));
}

json_t *
review_receipt(const struct question *ask, struct error *err)
{
	json_auto_t *records = json_array();
	struct receipt receipt = { ask->store, .records = records };
	struct slice id = NO_SLICE;

	if (!ask_read(ask, "approval", NULL, err) || !ask_text(ask, "approval", &id, err))
		return NULL;

	json_auto_t *head = describe_head(ask->store, &receipt.head, err);

	if (!head || !gather(&receipt, id, err))
		return NULL;
	return json_pack("{si so sO sO sO}", "version", RECEIPT_VERSION, "approval", json_text(id),
	                 "key", json_object_get(head, "key"), "checkpoint",
	                 json_object_get(head, "checkpoint"), "records", records);
}
