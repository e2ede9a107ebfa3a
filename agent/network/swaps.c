/* The credentials that stand in for the jailed gateway's own keys; see egress/proxy/swap.h. */
#include "agent/network/private.h"
#include "base/text.h"

#define FRAMES_PORT 443

/* Where it goes in a request to that destination, or NULL. */
static const char *
place_of(const struct credential *credential, const struct destination *to, bool tls)
{
	if (credential->swap == SWAP_NONE)
		return NULL;
	if (destination_eq(&credential->to, to) && credential->tls == tls)
		return swap_names[credential->swap - 1];
	return credential->frames && tls && to->port == FRAMES_PORT &&
	               text_match(slice_of(credential->frames), slice_of(to->host))
	           ? "frame"
	           : NULL;
}

const struct credential *
swaps_first(const struct admission *admission, bool tls)
{
	const struct op *launch = admission->network->launch;
	const struct credentials *all = &admission->network->networks->env.config->credentials;

	if (!launch || !json_member_is(launch->params, "serves", "gateway"))
		return NULL;
	for (size_t i = 0; i < all->count; i++)
		if (place_of(&all->items[i], &admission->request.attempt.to, tls))
			return &all->items[i];
	return NULL;
}

bool
swaps_read(const struct admission *admission, bool tls, struct buf *lines, struct error *err)
{
	const struct config *config = admission->network->networks->env.config;
	const struct ucred *peer = &admission->network->launch->peer;

	for (size_t i = 0; i < config->credentials.count; i++) {
		const struct credential *each = &config->credentials.items[i];
		const char *place = place_of(each, &admission->request.attempt.to, tls);

		if (!place ||
		    !credential_permits(each, &config->users, peer->uid, peer->gid, NULL, err))
			continue;
		buf_printf(lines, "%s " PLACEHOLDER_PREFIX "%s ", place, each->name);
		if (!credential_read(each, lines, err))
			return false;
		buf_putc(lines, '\n');
	}
	return true;
}

static json_t *
rule_for(const char *host, unsigned port)
{
	return json_pack("{ss s[i] ss}", "host", host, "ports", port, "credential", ALL_SWAPS);
}

void
swaps_list(struct op *op)
{
	struct networks *networks = op->module;
	json_t *rules = json_array();

	networks_refresh(networks);
	for (size_t i = 0; i < networks->env.config->credentials.count; i++) {
		const struct credential *each = &networks->env.config->credentials.items[i];

		if (each->swap != SWAP_NONE)
			json_array_append_new(rules, rule_for(each->to.host, each->to.port));
		if (each->frames)
			json_array_append_new(rules, rule_for(each->frames, FRAMES_PORT));
	}
	op_done(op, json_pack("{so}", "rules", rules));
}
