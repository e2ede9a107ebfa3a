/* Whose votes count. A request with several effects must satisfy the rule of each. */
#include <strings.h>

#include "approvals/queue/queue.h"
#include "approvals/signature.h"

static size_t
rule_count(const json_t *summary)
{
	size_t count = json_array_size(json_object_get(summary, "effects"));

	return count > 0 ? count : 1;
}

static const struct approval_rule *
rule_at(const struct approvals *queue, const json_t *summary, size_t index)
{
	const json_t *effect = json_array_get(json_object_get(summary, "effects"), index);

	return approval_rule_for(queue_rules(queue), json_slice(effect));
}

struct approval_rule
quorum_rule(const struct approvals *queue, const json_t *summary)
{
	struct approval_rule all = *rule_at(queue, summary, 0);

	for (size_t i = 1; i < rule_count(summary); i++) {
		const struct approval_rule *rule = rule_at(queue, summary, i);

		all.quorum = rule->quorum > all.quorum ? rule->quorum : all.quorum;
		all.expiry = rule->expiry < all.expiry ? rule->expiry : all.expiry;
		all.max_grant = rule->max_grant < all.max_grant ? rule->max_grant : all.max_grant;
		all.minter_may_approve &= rule->minter_may_approve;
		all.require_signature |= rule->require_signature;
	}
	return all;
}

static bool
names(const json_t *summary, const char *key, const char *approver)
{
	const char *name = json_get_str(summary, key);

	return name && strcasecmp(name, approver) == 0;
}

static bool
minted_an_asker(const json_t *summary, const char *approver)
{
	json_t *joined = json_object_get(summary, "joined");
	const char *token;
	json_t *minter;

	json_object_foreach (joined, token, minter)
		if (names(joined, token, approver))
			return true;
	return names(summary, "minter", approver);
}

bool
quorum_admits(const struct approvals *queue, const json_t *summary, const json_t *vote,
              struct error *err)
{
	struct approval_rule all = quorum_rule(queue, summary);
	const char *approver = json_get_str(vote, "approver");
	const char *fingerprint = json_get_str(vote, "fingerprint");

	if (names(summary, "subject", approver))
		return error_as(
		    err, REASON_NOT_APPROVER,
		    "this request was made under your own name, %s, so someone else must "
		    "decide it; name tokens for their workload, such as `deploy`",
		    approver);
	if (!all.minter_may_approve && minted_an_asker(summary, approver))
		return error_as(
		    err, REASON_NOT_APPROVER,
		    "%s minted the token that asks, and the policy wants someone else to "
		    "approve (approvals.minterMayApprove)",
		    approver);
	if (all.require_signature && !fingerprint)
		return error_as(
		    err, REASON_SIGNATURE_REQUIRED,
		    "the policy requires a signed approval; add --key with your SSH key");
	if (fingerprint && !approvers_find(queue, fingerprint))
		return error_as(err, REASON_NOT_APPROVER, "the key %s has been removed",
		                fingerprint);
	for (size_t i = 0; i < rule_count(summary); i++)
		if (approval_rule_lists(rule_at(queue, summary, i), approver))
			return true;
	return error_as(err, REASON_NOT_APPROVER,
	                "the policy does not list %s as an approver of this change; "
	                "`gatelatch approvals show` names those that it does",
	                approver);
}

bool
quorum_met(const struct approvals *queue, const json_t *summary, const json_t *votes)
{
	for (size_t i = 0; i < rule_count(summary); i++) {
		const struct approval_rule *rule = rule_at(queue, summary, i);
		struct error why;
		int64_t count = 0;
		json_t *vote;
		size_t at;

		json_array_foreach (votes, at, vote)
			if (quorum_admits(queue, summary, vote, &why) &&
			    approval_rule_lists(rule, json_get_str(vote, "approver")))
				count++;
		if (count < rule->quorum)
			return false;
	}
	return true;
}

void
quorum_describe(const struct approvals *queue, json_t *summary)
{
	struct approval_rule all = quorum_rule(queue, summary);
	json_auto_t *seen = json_object();
	json_t *listed = json_array();

	for (size_t i = 0; i < rule_count(summary); i++) {
		const struct node *list = rule_at(queue, summary, i)->approvers;

		for (size_t at = 0; at < node_count(list); at++) {
			const char *name = node_item(list, at)->text;

			if (!json_object_get(seen, name))
				json_array_append_new(listed, json_string(name));
			json_object_set_new(seen, name, json_true());
		}
	}
	json_object_set_new(summary, "quorum", json_integer(all.quorum));
	json_object_set_new(summary, "requireSignature", json_boolean(all.require_signature));
	json_object_set_new(summary, "approvers", listed);
}
