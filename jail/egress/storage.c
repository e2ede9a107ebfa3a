/* A policy names its stores. Only the daemon's config says where they are. */
#include "jail/egress/egress.h"

static bool
has_rule(const struct egress_rules *rules, const char *name)
{
	for (size_t i = 0; i < rules->count; i++)
		if (slice_is(slice_of(rules->items[i].storage), name))
			return true;
	return false;
}

bool
jail_add_storage_rules(const struct jail_request *request, struct jail_policy *policy,
                       struct error *err)
{
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;
	autofree char *socket = record_socket(request);

	if (!policy->storage[0])
		return true;
	if (!rpc_open(&rpc, socket, err))
		return false;
	for (const char **name = policy->storage; *name; name++) {
		if (has_rule(&policy->allow, *name))
			continue;

		json_auto_t *answer =
		    rpc_call(&rpc, "storage.rules",
		             json_pack("{so}", "name", json_text(slice_of(*name))), err);

		if (!answer ||
		    !egress_rules_add(&policy->allow, json_object_get(answer, "allow"), err))
			return false;
	}
	return true;
}
