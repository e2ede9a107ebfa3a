/* Finding a jail policy: among the shipped ones, or in a file. */
#include <sys/stat.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/path.h"
#include "jail/policy.h"

#define MAX_POLICY ((size_t)1 << 20)

EMBED(strict_policy, "jail/policy/strict.yaml")
EMBED(workspace_policy, "jail/policy/workspace.yaml")
EMBED(agent_policy, "jail/policy/agent.yaml")
EMBED(agent_vm_policy, "jail/policy/agent-vm.yaml")
EMBED(build_policy, "jail/policy/build.yaml")

static const struct {
	const char *name;
	struct slice (*text)(void);
} shipped[] = {
	{ "strict", strict_policy }, { "workspace", workspace_policy },
	{ "agent", agent_policy },   { "agent-vm", agent_vm_policy },
	{ "build", build_policy },
};

const char *
jail_policy_shipped(size_t index)
{
	return index < COUNT(shipped) ? shipped[index].name : NULL;
}

/* NULL for a pipe, which has no folder of its own. */
static char *
folder_of(const char *file)
{
	autofree char *folder = path_parent(file);
	struct stat info;

	if (stat(file, &info) < 0 || !S_ISREG(info.st_mode) ||
	    slice_starts(slice_of(file), "/dev/fd/"))
		return NULL;
	return realpath(folder, NULL);
}

struct jail_policy *
jail_policy_load(const char *file_or_name, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (!file_or_name)
		return jail_policy_parse("default", SLICE("{}"), NULL, err);
	/* Names come first, so that a file in a cloned project cannot stand in for one. */
	for (size_t i = 0; i < COUNT(shipped); i++)
		if (strcmp(file_or_name, shipped[i].name) == 0)
			return jail_policy_parse(file_or_name, shipped[i].text(), NULL, err);
	if (!file_read_text(file_or_name, MAX_POLICY, &text, err)) {
		if (err->errnum == ENOENT)
			error_fill(err, REASON_CONFIG, 0,
			           "there is no jail policy %s; give a file, or one of strict, "
			           "workspace, build, agent and agent-vm",
			           file_or_name);
		return NULL;
	}
	autofree char *folder = folder_of(file_or_name);

	return jail_policy_parse(file_or_name, buf_slice(&text), folder, err);
}
