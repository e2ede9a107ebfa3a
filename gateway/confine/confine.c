#include "gateway/confine/confine.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/landlock.h"

static bool
confine(struct daemon *daemon, struct error *err)
{
	static const char *const keys[] = { "enabled", "read", NULL };
	const struct node *section = node_get(daemon->config->root, "confinement");
	bool enabled = true;

	if (!node_map(section, keys, err) ||
	    !node_bool(node_get(section, "enabled"), &enabled, err) ||
	    !folder_make(daemon->config->sockets, 0755, err))
		return false;
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) != 0 ||
	    prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return error_sys(err, "cannot protect the daemon's memory");
	if (!enabled) {
		daemon_warn("warning: confinement.enabled is false, so the daemon is not confined");
		return true;
	}
	if (landlock_abi() == 0)
		return error_set(err, "this kernel has no Landlock to confine the daemon with; add "
		                      "landlock to lsm= on its command line, or set "
		                      "confinement.enabled to false in gatelatch.yaml");
	return confine_files(daemon->config, err) && confine_calls(err);
}

const struct service confine_service = { .open = confine };
