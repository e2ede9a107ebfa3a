#include "host/gateway/amend.h"

#include "host/gateway/kept.h"
#include "jail/policy/path.h"

static bool
has_name(const json_t *names, const char *name)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		if (slice_is_nocase(json_slice(json_array_get(names, i)), name))
			return true;
	return false;
}

/* It changes nothing that the gateway may not. */
static void
add_kept(json_t *mount, const struct plan *plan, const char *workspace)
{
	json_auto_t *kept = kept_from_agent(plan->kept, workspace);
	json_t *except = json_array(), *name;
	size_t i;

	json_array_extend(except, json_object_get(mount, "except"));
	json_array_foreach (kept, i, name)
		if (!has_name(except, json_string_value(name)))
			json_array_append(except, name);
	json_object_set_new(mount, "except", except);
}

/* It reads no secret that the gateway cannot. */
static void
add_covers(json_t *added, const struct plan *plan, const char *target, const char *source)
{
	const char *secret;
	json_t *empty;

	json_object_foreach (json_object_get(plan->survey, "covers"), secret, empty) {
		if (!path_within(secret, source) && !path_within(source, secret))
			continue;
		autofree char *place = xasprintf(
		    "%s%s", target, path_within(secret, source) ? &secret[strlen(source)] : "");

		json_object_set_new(added, place, json_pack("{sO}", "source", empty));
	}
}

void
amend_mounts(json_t *mounts, const struct plan *plan, const json_t *workspaces)
{
	json_auto_t *added = json_object();
	const char *target;
	json_t *mount;

	json_object_foreach (mounts, target, mount) {
		autofree char *source = path_normal("/", json_get_str(mount, "source") ?: "");

		if (json_has_str(workspaces, source) && json_member_is(mount, "mode", "guarded"))
			add_kept(mount, plan, source);
		add_covers(added, plan, target, source);
	}
	json_object_update(mounts, added);
}
