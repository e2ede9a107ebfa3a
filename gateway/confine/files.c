/* Which files the daemon may touch. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/landlock.h"
#include "base/path.h"
#include "gateway/confine/confine.h"
#include "policies/config/openclaw.h"
#include "policies/config/sections.h"

/* For name lookups, time zones, certificates, and the libraries that are loaded late. */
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
static const char *const system_variables[] = { "SSL_CERT_FILE", "SSL_CERT_DIR", "TZDIR" };
/* Of nscd, resolved, sssd and systemd. */
static const char *const system_sockets[] = { "/run", "/var/lib/sss" };

/* A path that is not there grants nothing, which is safe; its user will say that it is missing. */
static bool
grant(const struct landlock *rules, const char *path, enum grant what)
{
	autoclose int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;

	return fd >= 0 && landlock_grant(rules, fd, what);
}

static void
grant_folder_of(const struct landlock *rules, const char *path)
{
	autofree char *folder = path ? path_parent(path) : NULL;

	if (folder && strcmp(folder, "/") != 0)
		grant(rules, folder, GRANT_READ);
}

/* A rule follows an inode, and a file is saved by replacing that; so it is on the folder. */
static void
grant_named(const struct landlock *rules, const char *path)
{
	autofree char *real = path ? realpath(path, NULL) : NULL;
	struct stat status;

	grant(rules, path, GRANT_READ);
	if (real && stat(real, &status) == 0 && S_ISDIR(status.st_mode))
		return;
	grant_folder_of(rules, path);
	grant_folder_of(rules, real);
}

static void
grant_paths_in(const struct landlock *rules, const struct config *config, const struct node *node)
{
	autofree char *path = NULL;
	struct slice text = slice_of(node->text);

	if ((slice_starts(text, "/") || slice_starts(text, "~/") || slice_starts(text, "../")) &&
	    config_read_path(config, node, &path, NULL))
		grant_named(rules, path);
	for (size_t i = 0; i < node->count; i++)
		grant_paths_in(rules, config, &node->children[i]);
}

/* The gateway's secret is read again when it changes, from wherever its config leads. */
static void
grant_openclaw(const struct landlock *rules, const char *path)
{
	struct error ignored;
	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(path, &ignored);
	json_auto_t *files = oc ? openclaw_files(oc) : NULL;

	if (oc)
		grant(rules, oc->state, GRANT_READ);
	for (size_t i = 0; i < json_array_size(files); i++)
		grant_named(rules, json_string_value(json_array_get(files, i)));
}

bool
confine_files(const struct config *config, struct error *err)
{
	const char *const own[] = { config->home, config->sockets };
	struct landlock rules;

	if (!landlock_open(&rules, landlock_abi(), true, false, err))
		return false;
	UNUSED autoclose int fd = rules.fd;
	for (size_t i = 0; i < COUNT(own); i++) {
		if (!grant(&rules, own[i], GRANT_WRITE) || !grant(&rules, own[i], GRANT_SOCKET))
			return error_sys(err, "cannot open %s", own[i]);
	}
	for (size_t i = 0; i < COUNT(system_folders); i++)
		grant(&rules, system_folders[i], GRANT_READ);
	for (size_t i = 0; i < COUNT(system_variables); i++)
		grant(&rules, getenv(system_variables[i]), GRANT_READ);
	for (size_t i = 0; i < COUNT(system_sockets); i++)
		grant(&rules, system_sockets[i], GRANT_SOCKET);
	grant(&rules, "/proc/self/exe", GRANT_READ);
	grant(&rules, "/dev/null", GRANT_DEVICE);
	grant(&rules, "/dev/urandom", GRANT_READ);
	grant_named(&rules, config->policy);
	grant_paths_in(&rules, config, config->root);
	if (config->upstream.secret.origin != SECRET_ENVIRONMENT)
		grant_named(&rules, config->upstream.secret.where);
	/* For `upstream rotate`. */
	if (config->upstream.secret.origin == SECRET_FILE)
		grant(&rules, config->upstream.secret.where, GRANT_WRITE);
	if (config->upstream.secret.origin == SECRET_OPENCLAW)
		grant_openclaw(&rules, config->upstream.secret.where);
	return landlock_enforce(&rules, err);
}
