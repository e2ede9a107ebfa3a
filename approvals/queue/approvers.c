/* The approvers' keys, and who may change them. */
#include "approvals/queue/queue.h"
#include "approvals/signature.h"
#include "base/alloc.h"
#include "base/clock.h"

#define TABLE_APPROVERS "approvers"
#define KEY_ALL "keys"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@-"
#define MAX_NAME 64

struct update {
	struct approvals *queue;
	json_t *approvers;
	json_t *result;
	reviewed_fn *done;
	void *ctx;
};

static json_t *
all_keys(const struct approvals *queue)
{
	return json_object_get(queue->approvers, "keys");
}

static bool
is_sound(const struct approvals *queue)
{
	static const char *const members[] = { "name", "type", "key", "fingerprint" };

	for (size_t i = 0; i < COUNT(members); i++)
		if (!stored_all_have(all_keys(queue), members[i]))
			return false;
	return json_get_int(queue->approvers, "generation", INT64_MAX) < INT64_MAX;
}

bool
approvers_load(struct approvals *queue, struct error *err)
{
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!store_get(queue->env.store, TABLE_APPROVERS, SLICE(KEY_ALL), &text, &found, err))
		return false;
	queue->approvers = found ? stored_parse(buf_slice(&text), err)
	                         : json_pack("{si s[]}", "generation", 0, "keys");
	return queue->approvers &&
	       (is_sound(queue) || stored_damaged("list of approvers", SLICE(KEY_ALL), err));
}

json_t *
approvers_list(const struct approvals *queue)
{
	return json_deep_copy(all_keys(queue));
}

json_t *
approvers_find(const struct approvals *queue, const char *fingerprint)
{
	json_t *key;
	size_t at;

	json_array_foreach (all_keys(queue), at, key)
		if (strcmp(json_get_str(key, "fingerprint"), fingerprint) == 0)
			return key;
	return NULL;
}

json_t *
approvers_verify(const struct approvals *queue, json_t *proof, const char *namespace,
                 struct slice statement, struct error *err)
{
	autobuf struct buf fingerprint = { 0 };

	if (!signature_signer(proof, &fingerprint, err))
		return NULL;

	json_t *key = approvers_find(queue, buf_str(&fingerprint));

	if (!key) {
		error_as(err, REASON_NOT_APPROVER,
		         "no approver has the key %s; `gatelatch approvers add` enrols one",
		         buf_str(&fingerprint));
		return NULL;
	}
	if (!signature_check(key, proof, namespace, statement, err))
		return NULL;
	return json_pack("{sO sO sO sO ss so sO}", "approver", json_object_get(key, "name"), "type",
	                 json_object_get(key, "type"), "key", json_object_get(key, "key"),
	                 "fingerprint", json_object_get(key, "fingerprint"), "namespace", namespace,
	                 "statement", json_text(statement), "signature",
	                 json_object_get(proof, "signature"));
}

void
approvers_statement(const struct approvals *queue, const struct key_change *change, struct buf *out)
{
	const char *key =
	    change->add ? json_get_str(change->add, "fingerprint") : change->fingerprint;

	buf_printf(out, "%s %s %s change %lld of %s\n", change->add ? "add" : "remove",
	           change->name, key ? key : "all",
	           (long long)json_get_int(queue->approvers, "generation", 0) + 1,
	           store_gateway(queue->env.store));
}

/* How many different people in a list of keys or votes the rule lists. */
static int64_t
count_people(const struct approval_rule *rule, const json_t *list, const char *member)
{
	json_auto_t *seen = json_object();
	json_t *item;
	size_t at;

	json_array_foreach (list, at, item)
		if (approval_rule_lists(rule, json_get_str(item, member)))
			json_object_set_new(seen, json_get_str(item, member), json_true());
	return (int64_t)json_object_size(seen);
}

static bool
minds_who_votes(const struct approval_rule *rule)
{
	return rule->quorum > 1 || !rule->minter_may_approve || node_count(rule->approvers) > 0;
}

/*
 * Whoever can add keys can vote under any name, and meet any quorum. So a change needs the
 * signatures that each signed rule asks for, as far as there are approvers to give them; and where
 * a rule relies on names alone, only someone who could rewrite the policy may add a key.
 */
static bool
authorised(const struct approvals *queue, const struct key_change *change, const json_t *votes,
           size_t keys_left, struct error *err)
{
	const struct approval_rules *rules = queue_rules(queue);

	for (size_t i = 0; i < rules->count; i++) {
		const struct approval_rule *rule = &rules->items[i];
		int64_t enrolled = count_people(rule, all_keys(queue), "name");
		int64_t needed = enrolled < rule->quorum ? enrolled : rule->quorum;

		if (!rule->require_signature && minds_who_votes(rule) && change->add &&
		    !change->owner)
			return error_as(
			    err, REASON_SIGNATURE_REQUIRED,
			    "the policy limits who may approve without requiring signatures, so "
			    "only root or gatelatch's own user can add a key");
		if (!rule->require_signature)
			continue;
		if (keys_left == 0)
			return error_as(
			    err, REASON_USAGE,
			    "the policy requires signatures, so the last key must stay; "
			    "add another first");
		if (json_array_size(all_keys(queue)) == 0)
			return change->owner ||
			       error_as(
			           err, REASON_SIGNATURE_REQUIRED,
			           "the policy requires signatures, so only root or gatelatch's "
			           "own user can add the first key");
		if (json_array_size(votes) == 0 || count_people(rule, votes, "approver") < needed)
			return error_as(
			    err, REASON_SIGNATURE_REQUIRED,
			    "the policy requires signatures, so %d of its approvers must "
			    "sign this change; add --key or --signature for each",
			    needed > 0 ? (int)needed : 1);
	}
	return true;
}

static bool
verify_proofs(const struct approvals *queue, const struct key_change *change, json_t *votes,
              struct error *err)
{
	autobuf struct buf statement = { 0 };
	json_t *proof;
	size_t at;

	approvers_statement(queue, change, &statement);
	json_array_foreach (change->proofs, at, proof) {
		json_t *vote =
		    approvers_verify(queue, proof, SIGN_APPROVERS, buf_slice(&statement), err);

		if (!vote)
			return false;
		json_array_append_new(votes, vote);
	}
	return true;
}

static bool
add_key(const struct approvals *queue, const struct key_change *change, json_t *keys,
        json_t *touched, struct error *err)
{
	const json_t *taken = approvers_find(queue, json_get_str(change->add, "fingerprint"));
	size_t len = strlen(change->name);

	if (len == 0 || len > MAX_NAME || strspn(change->name, NAME_CHARACTERS) != len)
		return error_as(err, REASON_USAGE,
		                "an approver's name is up to %d letters, digits and . _ @ -",
		                MAX_NAME);
	if (taken)
		return error_set(err, "that key already belongs to %s",
		                 json_get_str(taken, "name"));

	json_t *key =
	    json_pack("{ss ss so}", "name", change->name, "addedAt", clock_format(clock_now()).text,
	              "addedBy", json_text(slice_of(change->user)));

	json_object_update_missing(key, change->add);
	json_array_extend(keys, all_keys(queue));
	json_array_append(keys, key);
	json_array_append_new(touched, key);
	return true;
}

static bool
remove_keys(const struct approvals *queue, const struct key_change *change, json_t *keys,
            json_t *touched, struct error *err)
{
	json_t *key;
	size_t at;

	json_array_foreach (all_keys(queue), at, key) {
		bool meant = strcmp(json_get_str(key, "name"), change->name) == 0 &&
		             (!change->fingerprint ||
		              strcmp(json_get_str(key, "fingerprint"), change->fingerprint) == 0);

		json_array_append(meant ? touched : keys, key);
	}
	return json_array_size(touched) > 0 ||
	       error_as(err, REASON_NOT_FOUND, "%s has no such key; see `gatelatch approvers list`",
	                change->name);
}

static void
on_updated(void *ctx, const struct error *err)
{
	autofree struct update *update = ctx;
	struct approvals *queue = update->queue;

	queue->approvers_busy = false;
	json_decref(err ? update->approvers : queue->approvers);
	if (!err)
		queue->approvers = update->approvers;
	update->done(update->ctx, err ? NULL : update->result, err);
	json_decref(update->result);
}

void
approvers_change(struct approvals *queue, const struct key_change *change, reviewed_fn *done,
                 void *ctx)
{
	json_auto_t *keys = json_array();
	json_auto_t *touched = json_array();
	json_auto_t *votes = json_array();
	struct change steps = { 0 };
	struct error err;

	if (queue->approvers_busy)
		error_set(&err, "another change to the approvers is being saved; try again");
	if (queue->approvers_busy ||
	    !(change->add ? add_key : remove_keys)(queue, change, keys, touched, &err) ||
	    !verify_proofs(queue, change, votes, &err) ||
	    !authorised(queue, change, votes, json_array_size(keys), &err)) {
		done(ctx, NULL, &err);
		return;
	}

	json_int_t generation = json_get_int(queue->approvers, "generation", 0) + 1;
	json_auto_t *record =
	    json_pack("{ss ss so sO sO}", "event", change->add ? "added" : "removed", "resource",
	              change->name, "user", json_text(slice_of(change->user)), "keys", touched,
	              "signatures", votes);
	struct update *update = NEW(struct update);

	*update = (struct update){
		.queue = queue,
		.approvers = json_pack("{sI sO}", "generation", generation, "keys", keys),
		.result = json_pack("{sO}", "keys", touched),
		.done = done,
		.ctx = ctx,
	};
	stored_record(&steps, "approver", record);
	stored_put(&steps, TABLE_APPROVERS, KEY_ALL, update->approvers);
	queue->approvers_busy = true;
	store_commit(queue->env.store, &steps, on_updated, update);
}
