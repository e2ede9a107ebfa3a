#include "config/openclaw.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/env.h"
#include "base/file.h"
#include "base/path.h"

#define CONFIG_NAME "openclaw.json"

static char *
home_of(uid_t user)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(user, &entry, room, sizeof(room), &found);

	const char *home = found ? found->pw_dir : "/";

	if (user != geteuid())
		return xstrdup(home);
	home = env_value("HOME") ?: home;
	return openclaw_expand_home(home, env_value("OPENCLAW_HOME") ?: home);
}

static char *
own_path(const char *written)
{
	autofree char *home = home_of(geteuid());
	autofree char *expanded = openclaw_expand_home(home, written);

	return path_absolute(expanded);
}

static const char *
profile(void)
{
	const char *name = env_value("OPENCLAW_PROFILE");

	return name && !slice_is_nocase(slice_of(name), "default") ? name : NULL;
}

static char *
default_state(void)
{
	autofree char *folder =
	    profile() ? xasprintf("~/.openclaw-%s", profile()) : xstrdup("~/.openclaw");

	return own_path(env_value("OPENCLAW_STATE_DIR") ?: folder);
}

char *
openclaw_find(const char *flag)
{
	const char *named = flag ?: env_value("OPENCLAW_CONFIG_PATH");

	if (named)
		return own_path(named);

	autofree char *state = default_state();

	return path_join(state, CONFIG_NAME);
}

/* The environment's variables apply only to the config that they lead to. */
static bool
is_environments(const char *path)
{
	autofree char *found = openclaw_find(NULL);

	return strcmp(found, path) == 0;
}

unsigned
openclaw_port(const struct openclaw *oc)
{
	bool ours = !oc || is_environments(oc->path);
	const char *named = ours ? env_value("OPENCLAW_GATEWAY_PORT") : NULL;
	uint64_t port;

	if (!named && oc)
		named = json_get_str(oc->dotenv, "OPENCLAW_GATEWAY_PORT");
	if (!slice_to_u64(slice_trim(slice_of(named)), &port))
		port = oc ? (uint64_t)json_integer_value(json_at(oc->config, "gateway.port")) : 0;
	if (port > 0 && port <= UINT16_MAX)
		return (unsigned)port;
	/* A profile's port comes from FNV-1a of its name. */
	return ours && profile() ? 20000 + slice_hash(slice_of(profile())) % 40000 : OPENCLAW_PORT;
}

struct openclaw *
openclaw_parse(const char *path, struct slice text, struct error *err)
{
	struct stat status;
	uid_t owner = stat(path, &status) == 0 ? status.st_uid : geteuid();
	autofree char *user_home = home_of(owner);
	autofree char *whole = path_absolute(path);
	autofree char *state = is_environments(whole) && env_value("OPENCLAW_STATE_DIR")
	                           ? default_state()
	                           : path_parent(whole);
	struct openclaw *oc = openclaw_parse_at(path, text, state, user_home, err);

	if (oc)
		oc->owner = owner;
	return oc;
}

struct openclaw *
openclaw_load(const char *path, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (file_read(path, OPENCLAW_MAX_FILE, &text, err))
		return openclaw_parse(path, buf_slice(&text), err);
	strcpy(err->reason, REASON_CONFIG);
	return NULL;
}
