/* What an approver has let a node offer, and the held request by which it asks for more. */
#include <stdio.h>
#include <sys/param.h>

#include "approvals/preview/preview.h"
#include "base/alloc.h"
#include "base/encode.h"
#include "base/json_path.h"
#include "gateway/relay/client.h"
#include "scopes/renewal.h"
#include "scopes/revoke.h"

/* The gateway's own limit. */
#define MAX_SKEW_MS (2 * MINUTE_MS)

/* A node that has proved its key since the daemon started. It lasts as long as its grant. */
struct known_node {
	struct relay *relay;
	struct token *grant; /* held */
	char *host;          /* where it last came from */
	int64_t signed_at;   /* of its last connect */
	json_t *asked;       /* the params of its last request, unless that may be made again */
	struct waiter waiter;
	char approval[APPROVAL_ID_SIZE];
	LIST_ENTRY(known_node) link;
};

static struct slice
host_of(const char *peer)
{
	const char *port = strrchr(peer, ':');

	return port ? slice_at(peer, (size_t)(port - peer)) : slice_of(peer);
}

bool
nodes_come_from(const struct relay *relay, const char *peer)
{
	const struct known_node *node;

	LIST_FOREACH (node, &relay->nodes, link)
		if (node->grant->pairing && slice_is(host_of(peer), node->host))
			return true;
	return false;
}

void
nodes_forget(struct relay *relay, const struct token *grant)
{
	for (struct known_node *next, *node = LIST_FIRST(&relay->nodes); node; node = next) {
		next = LIST_NEXT(node, link);
		if (grant && node->grant != grant)
			continue;
		LIST_REMOVE(node, link);
		waiter_detach(&node->waiter);
		token_release(node->grant);
		json_decref(node->asked);
		free(node->host);
		free(node);
	}
}

static struct known_node *
meet(struct relay *relay, struct token *grant)
{
	struct known_node *node = LIST_FIRST(&relay->nodes);

	while (node && node->grant != grant)
		node = LIST_NEXT(node, link);
	if (!node) {
		node = NEW(struct known_node);
		*node = (struct known_node){ relay, token_hold(grant), xstrdup(""),
			                     MAX(relay->started,
			                         json_get_int(grant->pairing, "signedAt", 0)) };
		LIST_INSERT_HEAD(&relay->nodes, node, link);
	}
	return node;
}

/*
 * The gateway chooses the nonce and sees the signature, so it could send a node's connect again.
 * Each must therefore be signed later than the last, unless our clock has been set back since.
 */
bool
node_arrive(struct relay *relay, struct token *grant, int64_t signed_at, const char *peer,
            struct error *err)
{
	struct known_node *node = meet(relay, grant);
	int64_t now = clock_now();

	if (signed_at < now - MAX_SKEW_MS || signed_at > now + MAX_SKEW_MS)
		return error_as(err, REASON_BAD_REQUEST,
		                "this connect was signed more than 2 minutes from now; set the "
		                "node's clock");
	if (signed_at <= node->signed_at && node->signed_at <= now + MAX_SKEW_MS)
		return error_as(err, REASON_BAD_REQUEST,
		                "this connect may have been used before; connect again");
	node->signed_at = signed_at;
	/* After a restart, only what was signed before that is refused without this. */
	if (signed_at > now && grant->pairing)
		renewal_keep_signed_at(relay->gate->tokens, grant, signed_at);
	free(node->host);
	node->host = slice_dup(host_of(peer));
	return true;
}

struct digest_text
node_id(const struct token *grant)
{
	autobuf struct buf hex = { 0 };
	struct digest_text id;

	hex_encode(&hex, slice_at(grant->family.bytes, sizeof(grant->family.bytes)));
	memcpy(id.text, buf_str(&hex), sizeof(id.text));
	return id;
}

json_t *
node_commands(const struct token *grant, const json_t *offered, bool approved)
{
	const json_t *paired = json_object_get(grant->pairing, "commands");
	json_t *chosen = json_array();
	json_t *command;
	size_t i;

	json_array_foreach (offered, i, command)
		if (json_has_str(paired, json_string_value(command) ?: "") == approved)
			json_array_append(chosen, command);
	return chosen;
}

/* A connection's commands are fixed, so the node gets the new ones by connecting again. */
static void
widen(struct known_node *node, const char *approval)
{
	json_auto_t *commands =
	    json_copy(json_object_get(node->grant->pairing, "commands")) ?: json_array();
	struct client *client;

	json_array_extend(commands, json_object_get(node->asked, "commands"));
	renewal_pair(node->relay->gate->tokens, node->grant,
	             json_pack("{sO sO sO*}", "name", json_object_get(node->asked, "name"),
	                       "commands", commands, "signedAt",
	                       json_object_get(node->grant->pairing, "signedAt")),
	             approval);
	TAILQ_FOREACH (client, &node->relay->known, in_relay)
		if (client->is_node && client->token->parent == node->grant)
			client_end(client, CLOSE_RESTART,
			           "more commands are approved; connect again");
}

static void
on_decided(struct waiter *waiter, const struct outcome *outcome)
{
	struct known_node *node = CONTAINER(waiter, struct known_node, waiter);
	bool denied = slice_is(slice_of(outcome->reason), REASON_APPROVAL_DENIED);

	node->approval[0] = '\0';
	if (outcome->ok)
		widen(node, outcome->id);
	if (!denied)
		json_decref(TAKE(node->asked));
	/* It would ask for ever. This frees node. */
	else if (!node->grant->pairing)
		(void)!tokens_revoke(node->relay->gate->tokens,
		                     &(struct selection){ .id = node->grant->id },
		                     &(struct actor){ 0 }, NULL, NULL);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	struct known_node *node = CONTAINER(waiter, struct known_node, waiter);

	snprintf(node->approval, sizeof(node->approval), "%s", id);
}

/* Its verdict has no scope, so that no grant can cover it. */
static bool
hold(struct known_node *node, json_t *asked, const char *peer, struct error *err)
{
	const struct token *grant = node->grant;
	struct verdict verdict = { .decision = DECISION_HOLD,
		                   .change = true,
		                   .rule = "pairing",
		                   .effect = "access",
		                   .effects = "access" };
	autobuf struct buf params = { 0 };

	VERDICT_SET(verdict.resource, slice_of(grant->device));
	json_append(&params, asked);

	const struct ask ask = {
		.request = { grant->subject, NULL, SLICE(METHOD_PAIR), buf_slice(&params) },
		.verdict = &verdict,
		.applier = APPLY_BY_ASKER,
		.token = grant->id,
		.minter = grant->minter,
		.peer = peer,
	};

	node->waiter = (struct waiter){ .held = on_held, .done = on_decided };
	if (!approvals_hold(node->relay->gate->approvals, &ask, &node->waiter, err))
		return false;
	json_decref(node->asked);
	node->asked = json_incref(asked);
	return true;
}

bool
node_pair(struct relay *relay, struct token *grant, const json_t *offer, const char *peer,
          const char **approval, struct error *err)
{
	struct known_node *node = meet(relay, grant);
	json_auto_t *asked = json_copy((json_t *)offer);
	json_t *more = node_commands(grant, json_object_get(offer, "commands"), false);

	json_object_set_new(asked, "commands", more);
	if (grant->pairing) {
		json_object_set(asked, "name", json_object_get(grant->pairing, "name"));
		json_object_set(asked, "approved", json_object_get(grant->pairing, "commands"));
	}

	bool asks = (!grant->pairing || json_array_size(more) > 0) && !node->waiter.request &&
	            !json_equal(asked, node->asked);

	if (asks && !hold(node, asked, peer, err))
		return grant->pairing != NULL;
	*approval = node->approval[0] ? node->approval : NULL;
	return grant->pairing ||
	       error_as(
	           err, REASON_PENDING,
	           "this node waits to be paired, and goes on after `gatelatch approvals %s%s`",
	           *approval ? "approve " : "list", node->approval);
}
