#include "gateway/oauth/role.h"

static bool
expand(const struct policy *policy, const char *names, struct scopes *out)
{
	struct slice rest = slice_of(names);
	struct slice name;

	while (slice_split(&rest, ',', &name)) {
		autofree char *role = slice_dup(name);

		if (!policy_add_role(policy, role, out, NULL))
			return false;
	}
	return true;
}

/* Adds each scope of from that within covers, unless out covers it already. */
static bool
add_covered(struct scopes *out, const struct scopes *from, const struct scopes *within,
            struct error *err)
{
	for (size_t i = 0; i < from->count; i++) {
		if (scopes_cover(within, from->items[i]) && !scopes_cover(out, from->items[i]) &&
		    !scopes_add(out, slice_of(scopes_text(from, i)), err))
			return false;
	}
	return true;
}

bool
role_remaining(const struct policy *policy, const struct token *grant, struct scopes *out,
               struct error *err)
{
	autoscopes struct scopes now = { 0 };

	if (!grant->role)
		return scopes_merge(out, &grant->scopes, err);
	if (!expand(policy, grant->role, &now))
		return error_as(err, REASON_TOKEN_INVALID,
		                "%s has the role %s, which the policy no longer has", grant->id,
		                grant->role);
	if (!add_covered(out, &grant->scopes, &now, err) ||
	    !add_covered(out, &now, &grant->scopes, err))
		return false;
	return out->count > 0 ||
	       error_as(err, REASON_TOKEN_INVALID,
	                "the policy's role %s no longer grants anything that %s was given",
	                grant->role, grant->id);
}
