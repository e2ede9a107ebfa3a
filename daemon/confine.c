#include "daemon/confine.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/say.h"
#include "config/openclaw.h"
#include "privsep/confine.h"

/* For users' names, time zones, and the libraries that are loaded late. */
static const char *const system_folders[] = {
	"/usr",
	"/lib",
	"/lib64",
	"/etc",
	"/run/systemd",
	"/run/resolvconf",
	"/run/NetworkManager",
	"/var/lib/sss",
	"/sys/devices/system/cpu",
	"/proc/self",
	"/proc/sys",
	"/nix/store",
};
/* Of nscd, sssd and systemd. */
static const char *const system_sockets[] = { "/run", "/var/lib/sss" };

static void
grant_folder_of(const struct landlock *rules, const char *path)
{
	autofree char *folder = path ? path_parent(path) : NULL;

	if (folder && strcmp(folder, "/") != 0)
		confine_grant(rules, folder, GRANT_READ);
}

/* A rule follows an inode, and a file is saved by replacing that; so it is on the folder. */
static void
grant_named(const struct landlock *rules, const char *path)
{
	autofree char *real = path ? realpath(path, NULL) : NULL;
	struct stat status;

	confine_grant(rules, path, GRANT_READ);
	if (real && stat(real, &status) == 0 && S_ISDIR(status.st_mode))
		return;
	grant_folder_of(rules, path);
	grant_folder_of(rules, real);
}

/* The gateway's secret is read again when it changes, from wherever its config leads. */
static void
grant_openclaw(const struct landlock *rules, const char *path)
{
	struct error ignored;
	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(path, &ignored);
	json_auto_t *files = oc ? openclaw_files(oc) : NULL;

	if (oc)
		confine_grant(rules, oc->state, GRANT_READ);
	for (size_t i = 0; i < json_array_size(files); i++)
		grant_named(rules, json_string_value(json_array_get(files, i)));
}

static bool
grant_files(const struct landlock *rules, const struct config *config, struct error *err)
{
	const struct secret_source *secret = &config->upstream.secret;
	const char *const own[] = { config->home, config->sockets };

	for (size_t i = 0; i < COUNT(own); i++) {
		if (!confine_grant(rules, own[i], GRANT_WRITE) ||
		    !confine_grant(rules, own[i], GRANT_SOCKET))
			return error_sys(err, "cannot open %s", own[i]);
	}
	for (size_t i = 0; i < COUNT(system_folders); i++)
		confine_grant(rules, system_folders[i], GRANT_READ);
	for (size_t i = 0; i < COUNT(system_sockets); i++)
		confine_grant(rules, system_sockets[i], GRANT_SOCKET);
	for (size_t i = 0; i < config->paths.count; i++)
		grant_named(rules, config->paths.items[i].path);
	confine_grant(rules, getenv("TZDIR"), GRANT_READ);
	confine_grant(rules, "/proc/self/exe", GRANT_READ);
	confine_grant(rules, "/dev/null", GRANT_DEVICE);
	confine_grant(rules, "/dev/urandom", GRANT_READ);
	/* For `upstream rotate`. */
	if (secret->origin == SECRET_FILE)
		confine_grant(rules, secret->where, GRANT_WRITE);
	if (secret->origin == SECRET_OPENCLAW) {
		grant_named(rules, secret->where);
		grant_openclaw(rules, secret->where);
	}
	return true;
}

bool
confine_core(const struct config *config, struct error *err)
{
	struct landlock rules;

	file_never_wait();
	if (!confine_memory(err) || !folder_make(config->sockets, 0755, err))
		return false;
	if (!config->confined) {
		daemon_warn("warning: confinement.enabled is false, so the daemon is not confined");
		return true;
	}
	return landlock_open(&rules, landlock_abi(), true, false, err) &&
	       grant_files(&rules, config, err) &&
	       confine(&rules,
	               CAN_READ_FILES | CAN_CHANGE_FILES | CAN_USE_NETWORK | CAN_USE_LOCAL_SOCKETS,
	               err);
}
