/* The files among the gateway's needs. */
#include "host/gateway/needs.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/env.h"
#include "jail/policy/path.h"

/* Lists of what it loads. */
static const char *const loaded[] = {
	"plugins.load.paths",
	"skills.load.extraDirs",
	"skills.load.allowSymlinkTargets",
	"hooks.internal.load.extraDirs",
};

/* What a program in bin/ may need of its prefix. Node from conda has its roots of trust there. */
static const char *const beside_bin[] = { "../lib", "../ssl/cacert.pem", "../ssl/cert.pem",
	                                  "../pyvenv.cfg" };

const char *
need_of(const char *key, const char *kind)
{
	size_t len = strlen(kind);

	return strncmp(key, kind, len) == 0 && key[len] == ' ' ? &key[len + 1] : NULL;
}

bool
needs_cover(json_t *needs, const char *kind, const char *path)
{
	const char *key;
	json_t *value;

	json_object_foreach (needs, key, value)
		if (need_of(key, kind) && path_within(path, need_of(key, kind)))
			return true;
	return false;
}

/* Its end may be missing. NULL if a link on the way leads nowhere, and so may yet lead anywhere. */
static char *
resolve(const char *path)
{
	char *real = realpath(path, NULL);
	struct stat info;

	if (real || lstat(path, &info) == 0 || strlen(path) >= PATH_MAX)
		return real;

	autofree char *parent = path_parent(path);
	autofree char *above = resolve(parent);

	return above ? path_join(above, strrchr(path, '/') + 1) : NULL;
}

/* The gateway or an agent may have made a link in a writable folder, but for the state's top. */
static bool
passes_doubtful_link(json_t *needs, const struct openclaw *oc, const char *path)
{
	autofree char *parent = path_parent(path);
	autofree char *folder = realpath(parent, NULL);
	autofree char *state = realpath(oc->state, NULL);
	struct stat info;

	if (strcmp(path, "/") == 0)
		return false;
	return (folder && state && strcmp(folder, state) != 0 && needs_cover(needs, "rw", folder) &&
	        lstat(path, &info) == 0 && S_ISLNK(info.st_mode)) ||
	       passes_doubtful_link(needs, oc, parent);
}

static void
add_path(json_t *needs, const struct openclaw *oc, const char *kind, const char *path)
{
	autofree char *spelled = path_normal("/", path);
	autofree char *real = resolve(spelled);

	if (real && strcmp(real, spelled) != 0 && !needs_cover(needs, "rw", real) &&
	    passes_doubtful_link(needs, oc, spelled))
		free(TAKE(real));

	autofree char *key = xasprintf("%s %s", real ? kind : "link", real ?: spelled);

	if (!json_object_get(needs, key))
		json_object_set_new(needs, key, json_array());
	if (real && strcmp(real, spelled) != 0)
		json_array_append_new(json_object_get(needs, key), json_string(spelled));
}

/* As OpenClaw reads it in the jail, whose working folder is the home. */
static char *
configured_path(const struct openclaw *oc, const char *written)
{
	autofree char *expanded = openclaw_expand_home(oc->user_home, written);

	return path_normal(oc->user_home, expanded);
}

/* Nothing that is only read is worth the whole home folder. */
static void
add_readable(json_t *needs, const struct openclaw *oc, const char *written)
{
	autofree char *path = written ? configured_path(oc, written) : NULL;
	autofree char *real = path ? resolve(path) : NULL;
	autofree char *home = resolve(oc->user_home);

	if (path && !(real && home && path_within(home, real)))
		add_path(needs, oc, "ro", path);
}

void
needs_add_readable(json_t *needs, const struct openclaw *oc, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		add_readable(needs, oc, json_string_value(json_array_get(list, i)));
}

static char *
real_file(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? realpath(path, NULL) : NULL;
}

char *
program_find(const char *name)
{
	struct slice rest = slice_of(env_value("PATH"));
	struct slice folder;

	if (strchr(name, '/'))
		return real_file(name);
	while (slice_split(&rest, ':', &folder)) {
		autofree char *path = xasprintf("%.*s/%s", SLICE_ARG(folder), name);

		if (slice_starts(folder, "/") && access(path, X_OK) == 0)
			return real_file(path);
	}
	return NULL;
}

/* With its dependencies, or the checkout that it is at the top of, or the libraries beside bin/. */
static void
add_program(json_t *needs, const struct openclaw *oc, const char *name)
{
	autofree char *real = name ? program_find(name) : NULL;

	if (name && name[0] == '/' && (real || access(name, F_OK) != 0))
		add_readable(needs, oc, name);
	if (!real || (name[0] == '/' && passes_doubtful_link(needs, oc, name)))
		return;

	char *modules = strstr(real, "/node_modules/");
	autofree char *folder = path_parent(real);
	autofree char *manifest = path_join(folder, "package.json");

	if (modules)
		modules[strlen("/node_modules")] = '\0';
	add_readable(needs, oc, real);
	if (!modules && access(manifest, F_OK) == 0)
		add_readable(needs, oc, folder);
	for (size_t i = 0;
	     !modules && slice_ends(slice_of(folder), "/bin") && i < COUNT(beside_bin); i++) {
		autofree char *path = path_normal(folder, beside_bin[i]);

		if (access(path, F_OK) == 0)
			add_readable(needs, oc, path);
	}
}

static void
add_programs(json_t *needs, const struct openclaw *oc, const char *const *command)
{
	struct slice rest = slice_of(env_value("PATH"));
	struct slice entry;

	while (slice_split(&rest, ':', &entry)) {
		autofree char *folder = slice_dup(entry);
		autofree char *packages = path_normal(folder, "../lib/node_modules");

		if (folder[0] != '/')
			continue;
		add_readable(needs, oc, folder);
		if (access(packages, F_OK) == 0)
			add_readable(needs, oc, packages);
	}
	add_program(needs, oc, "node");
	/* What Node is to load first, as in --require=/path. */
	for (rest = slice_of(env_value("NODE_OPTIONS")); slice_split(&rest, ' ', &entry);) {
		autofree char *word = slice_dup(entry);

		word[strlen(word) - slice_ends(entry, "\"")] = '\0';
		add_program(needs, oc, strchr(word, '/'));
	}
	for (size_t i = 0; command[i]; i++)
		if (i == 0 || command[i][0] == '/')
			add_program(needs, oc, command[i]);
}

/* A file that the gateway may write is a server's data, unless its name says otherwise. */
static bool
may_be_code(json_t *needs, const char *path)
{
	static const char *const scripts[] = {
		"js", "ts", ".py", ".rb", ".pl", ".php", "sh", ".jar"
	};
	autofree char *real = path[0] == '/' ? resolve(path) : NULL;

	for (size_t i = 0; real && i < COUNT(scripts); i++)
		if (slice_ends(slice_of(path), scripts[i]))
			return true;
	return real && !needs_cover(needs, "rw", real);
}

/* A server's folders are its data, which only the operator's policy gives. */
static void
add_mcp_servers(json_t *needs, const struct openclaw *oc)
{
	const char *name;
	json_t *server, *argument;
	size_t i;

	json_object_foreach (json_at(oc->config, "mcp.servers"), name, server) {
		add_program(needs, oc, json_get_str(server, "command"));
		json_array_foreach (json_object_get(server, "args"), i, argument)
			if (may_be_code(needs, json_string_value(argument) ?: ""))
				add_program(needs, oc, json_string_value(argument));
	}
}

/* An agent without a folder of its own has one of these, by whether it is the default agent. */
static json_t *
spell_workspaces(const struct openclaw *oc, const char *agent)
{
	json_auto_t *entries = openclaw_agents(oc->config);
	const char *own = json_get_str(json_object_get(entries, agent), "workspace");
	const char *common = json_str_at(oc->config, "agents.defaults.workspace");
	autofree char *path =
	    own || common ? configured_path(oc, own ?: common) : path_join(oc->state, "workspace");

	if (json_object_size(entries) > 0 ? !json_object_get(entries, agent)
	                                  : strcmp(agent, "main") != 0)
		return json_array();
	if (own || json_object_size(entries) < 2)
		return json_pack("[s]", path);

	bool first = strcmp(agent, json_object_iter_key(json_object_iter(entries))) == 0;
	bool usual = first || strcmp(agent, "main") == 0 ||
	             json_is_true(json_object_get(json_object_get(entries, agent), "default"));

	return json_pack("[s*o]", usual ? path : NULL,
	                 json_sprintf("%s%c%s", path, common ? '/' : '-', agent));
}

json_t *
needs_agents(const struct openclaw *oc)
{
	json_auto_t *agents = openclaw_agents(oc->config);
	json_t *ids = json_array(), *entry;
	const char *id;

	json_object_foreach (agents, id, entry)
		json_array_append_new(ids, json_string(id));
	if (json_array_size(ids) == 0)
		json_array_append_new(ids, json_string("main"));
	return ids;
}

json_t *
needs_workspaces(const struct openclaw *oc, const char *agent)
{
	json_auto_t *spelled = spell_workspaces(oc, agent);
	json_t *all = json_array();

	for (size_t i = 0; i < json_array_size(spelled); i++) {
		autofree char *real = resolve(json_string_value(json_array_get(spelled, i)));

		json_array_append_new(all, json_string(real));
	}
	return all;
}

static void
add_workspaces(json_t *needs, const struct openclaw *oc, const char *agent)
{
	json_auto_t *spelled = spell_workspaces(oc, agent);

	for (size_t i = 0; i < json_array_size(spelled); i++)
		add_path(needs, oc, "rw", json_string_value(json_array_get(spelled, i)));
}

json_t *
needs_find(const struct openclaw *oc, const char *const *command)
{
	json_auto_t *files = openclaw_files(oc);
	json_auto_t *agents = needs_agents(oc);
	json_t *needs = json_object(), *entry;
	const char *name;

	add_path(needs, oc, "rw", oc->state);
	for (size_t i = 0; i < json_array_size(agents); i++)
		add_workspaces(needs, oc, json_string_value(json_array_get(agents, i)));
	json_object_foreach (json_at(oc->config, "channels"), name, entry)
		add_readable(needs, oc, json_get_str(entry, "tokenFile"));
	for (size_t i = 0; i < COUNT(loaded); i++)
		needs_add_readable(needs, oc, json_at(oc->config, loaded[i]));
	needs_add_readable(needs, oc, files);
	add_readable(needs, oc, "~/.agents/skills");
	add_readable(needs, oc, env_value("NODE_EXTRA_CA_CERTS"));
	add_programs(needs, oc, command);
	add_mcp_servers(needs, oc);
	needs_add_hosts(needs, oc);
	return needs;
}
