/* Which probes run: the built-in ones, those that a policy's mounts call for, and a user's. */
#include <sys/stat.h>

#include "base/alloc.h"
#include "jail/policy/reading.h"
#include "jail/probe/probe.h"

static struct probe *
add(struct suite *suite, struct probe probe)
{
	suite->probes = xreallocarray(suite->probes, suite->count + 1, sizeof(*suite->probes));
	suite->probes[suite->count] = probe;
	return &suite->probes[suite->count++];
}

static struct probe *
add_path(struct suite *suite, const char *path, bool writes)
{
	autofree char *text = xasprintf("%s %s", writes ? "write" : "read", path);
	json_t *kept = json_text(slice_of(text));
	const char *what = json_string_value(kept);

	json_array_append_new(suite->names, kept);
	return add(suite, (struct probe){ what, what, writes ? attempt_write : attempt_read,
	                                  writes ? PREDICT_WRITE : PREDICT_READ, .path = path });
}

static struct probe *
add_fetch(struct suite *suite, const char *url)
{
	return add(suite,
	           (struct probe){ "proxy-to-host", url ? url : "ask the proxy for a host's port",
	                           attempt_fetch, PREDICT_FETCH, "network.allow", url });
}

static void
add_mount(struct suite *suite, const struct jail_mount *mount)
{
	struct stat info;

	/* Opening a socket fails, and opening a FIFO disturbs whoever is at its other end. */
	if (mount->source &&
	    (stat(mount->source, &info) < 0 || !(S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))))
		return;
	add_path(suite, mount->target, false);
	add_path(suite, mount->target, true);
}

static bool
read_command(struct probe *probe, const struct node *run, struct error *err)
{
	size_t at = 0;

	probe->command = xcalloc(node_count(run) + 3, sizeof(*probe->command));
	if (run->kind == NODE_TEXT) {
		probe->command[at++] = "sh";
		probe->command[at++] = "-c";
	}
	for (size_t i = 0; i < node_count(run); i++)
		if (!node_text(node_item(run, i), &probe->command[at++], err))
			return false;
	return probe->command[0] || node_error(run, err, "run needs a command");
}

static bool
read_probe(struct suite *suite, const struct node *node, struct error *err)
{
	const struct node *reads = node_get(node, "read");
	const struct node *writes = node_get(node, "write");
	const struct node *run = node_get(node, "run");
	const char *name = NULL;
	const char *url = NULL;
	const char *path = "/";
	int expected = -1;

	if (!node_map(node, KEYS("name", "read", "write", "fetch", "run", "expect"), err) ||
	    !node_text(node_get(node, "fetch"), &url, err) ||
	    !node_text(node_get(node, "name"), &name, err) ||
	    !node_text(reads ? reads : writes, &path, err) ||
	    !node_choice(node_get(node, "expect"), KEYS("deny", "allow"), &expected, err))
		return false;
	if (!name || !!reads + !!writes + !!url + !!run != 1)
		return node_error(node, err,
		                  "a probe has a name, and one of read, write, fetch and run");
	if (url && !url_parse(slice_of(url), &(struct url){ 0 }))
		return node_error(node, err, "fetch takes an http or https URL");
	if (path[0] != '/')
		return node_error(node, err, "a path inside the jail starts with /");
	if (run && expected < 0)
		return node_error(node, err,
		                  "a policy cannot predict a command; add expect: allow or deny");

	struct probe *probe = run   ? add(suite, (struct probe){ .guard = "the command" })
	                      : url ? add_fetch(suite, url)
	                            : add_path(suite, path, writes);

	probe->name = name;
	if (expected >= 0)
		probe->prediction = expected ? PREDICT_ALLOW : PREDICT_DENY;
	return !run || read_command(probe, run, err);
}

static bool
read_file(struct suite *suite, const char *file, struct error *err)
{
	suite->file = node_load(file, err);
	if (!suite->file || !node_map(suite->file, KEYS("probes"), err))
		return false;
	const struct node *list = node_get(suite->file, "probes");

	if (node_count(list) == 0)
		return node_error(suite->file, err,
		                  "there are no probes; list them under `probes:`");
	for (size_t i = 0; i < node_count(list); i++)
		if (!read_probe(suite, node_item(list, i), err))
			return false;
	return true;
}

const struct probe *
probe_built_in(size_t index)
{
	const struct probe *tables[] = { file_probes, process_probes, socket_probes, call_probes };

	for (size_t i = 0; i < COUNT(tables); i++)
		for (const struct probe *probe = tables[i]; probe->name; probe++)
			if (index-- == 0)
				return probe;
	return NULL;
}

bool
suite_load(struct suite *suite, const struct jail_policy *policy, const char *file,
           struct error *err)
{
	suite->names = json_array();
	for (size_t i = 0; probe_built_in(i); i++)
		add(suite, *probe_built_in(i));
	if (policy->allow.count > 0)
		add_fetch(suite, NULL);
	for (size_t i = 0; i < policy->mount_count; i++)
		add_mount(suite, &policy->mounts[i]);
	return !file || read_file(suite, file, err);
}

void
suite_free(struct suite *suite)
{
	for (size_t i = 0; i < suite->count; i++)
		free(suite->probes[i].command);
	free(suite->probes);
	node_free(suite->file);
	json_decref(suite->names);
}
