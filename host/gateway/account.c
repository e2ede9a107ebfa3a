#include "host/gateway/account.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/path.h"
#include "base/rpc.h"
#include "host/gateway/needs.h"

#define DAEMON_PATIENCE ((struct timeval){ .tv_sec = 10 })

/* Below a program's folder: a checkout of OpenClaw, or the packages that it is among. */
static const char *const template_folders[] = { "docs/reference/templates",
	                                        "openclaw/docs/reference/templates",
	                                        "src/agents/templates",
	                                        "openclaw/src/agents/templates" };

/* OpenClaw fills a new workspace from these, less their front matter. */
static bool
is_template(json_t *needs, const char *name, struct slice content)
{
	const char *key;
	json_t *value;

	json_object_foreach (needs, key, value) {
		for (size_t i = 0; need_of(key, "ro") && i < COUNT(template_folders); i++) {
			autofree char *path =
			    xasprintf("%s/%s/%s", need_of(key, "ro"), template_folders[i], name);
			autobuf struct buf text = { 0 };

			if (file_read(path, OPENCLAW_MAX_FILE, &text, NULL) && content.len > 0 &&
			    content.len <= text.len &&
			    slice_eq(slice_skip(buf_slice(&text), text.len - content.len), content))
				return true;
		}
	}
	return false;
}

static bool
is_routine(const struct plan *plan, const struct kept_change *change, const char *name)
{
	if (!name || strchr(name, '/'))
		return false;
	if (strcmp(change->how, "remove") == 0)
		return strcmp(name, "BOOTSTRAP.md") == 0;
	return access(change->path, F_OK) != 0 && is_template(plan->needs, name, change->content);
}

/* When a second agent comes, OpenClaw writes down the first, and where its workspace has been. */
static void
drop_pins(const struct openclaw *before, json_t *after)
{
	const json_t *known = json_at(before->config, "agents.entries");
	const char *id;
	json_t *entry;
	void *next;

	json_object_foreach_safe (json_at(after, "agents.entries"), next, id, entry) {
		json_auto_t *roots = needs_workspaces(before, id);
		const char *written = json_get_str(entry, "workspace");
		autofree char *path = written ? openclaw_path(before, written) : NULL;
		autofree char *real = path ? realpath(path, NULL) : NULL;

		if (real && json_has_str(roots, real) &&
		    !json_object_get(json_object_get(known, id), "workspace"))
			json_object_del(entry, "workspace");
		if (!known && strcmp(id, "main") == 0 && json_object_size(entry) == 0)
			json_object_del(json_at(after, "agents.entries"), id);
	}
}

static json_t *
widening(const struct setting *setting, json_t *before, const struct openclaw *oc)
{
	json_auto_t *after = needs_find(oc, setting->options->command);
	json_t *widens = json_array(), *value;
	const char *key;

	json_object_foreach (after, key, value) {
		const char *path = need_of(key, "rw") ?: need_of(key, "ro") ?: need_of(key, "link");

		if (!json_object_get(before, key) && !need_of(key, "host") &&
		    !(path && needs_cover(before, "rw", path)))
			json_array_append_new(
			    widens, json_string(need_of(key, "server") ? "servers" : "files"));
	}
	return widens;
}

static bool
describe_config(const struct setting *setting, const struct plan *plan,
                const struct kept_change *change, json_t *write, struct error *err)
{
	const struct openclaw_draft draft = { change->path, change->content };
	CLEANUP(openclaw_cleanup) struct openclaw *before = openclaw_load(plan->oc->path, err);
	CLEANUP(openclaw_cleanup)
	struct openclaw *after = before ? openclaw_with(before, &draft, err) : NULL;

	if (!after)
		return error_wrap(err, "the gateway may not change %s", change->path);
	/* The gateway could go on writing to a new one. */
	for (size_t i = 0; i < json_array_size(after->includes); i++)
		if (!json_has_str(before->includes,
		                  json_string_value(json_array_get(after->includes, i))))
			return error_set(err, "the gateway may not add an $include to %s",
			                 change->path);

	json_auto_t *needs = needs_find(before, setting->options->command);

	json_object_set_new(write, "widens", widening(setting, needs, after));
	drop_pins(before, after->config);
	json_object_set(write, "before", before->config);
	json_object_set(write, "after", after->config);
	return true;
}

static bool
ask_daemon(const struct setting *setting, const char *op, json_t *params, struct error *err)
{
	CLEANUP(rpc_close) struct rpc daemon = RPC_CLOSED;

	if (!rpc_open(&daemon, setting->options->site->agent_socket, err))
		return false;
	/* All of the gateway's writes wait meanwhile. */
	setsockopt(daemon.fd, SOL_SOCKET, SO_RCVTIMEO, &DAEMON_PATIENCE, sizeof(struct timeval));

	json_auto_t *granted = rpc_call(&daemon, op, json_incref(params), err);

	return granted != NULL;
}

bool
account_for(const struct setting *setting, const struct plan *plan,
            const struct kept_change *change, struct error *err)
{
	const char *root = json_get_str(change->entry, "root");
	const char *kind = json_get_str(change->entry, "kind");
	const char *name = root && path_within(change->path, root) && change->path[strlen(root)]
	                       ? &change->path[strlen(root) + 1]
	                       : NULL;
	json_auto_t *write = json_pack(
	    "{ss so sO* ss* ss}", "kind", kind, "path", json_text(slice_of(change->path)), "agents",
	    json_object_get(change->entry, "agents"), "name", name, "change", change->how);

	if (!write)
		return error_set(err, "the gateway may not change a kept name that is not UTF-8");
	if (is_routine(plan, change, name))
		return true;
	if (change->content.ptr && strcmp(kind, "config") == 0 &&
	    !describe_config(setting, plan, change, write, err))
		return false;
	if (change->content.ptr && name)
		json_object_set_new(write, "content",
		                    json_stringn(change->content.ptr, change->content.len));
	return ask_daemon(setting, "gateway.write", write, err);
}

bool
account_is_open(const struct setting *setting)
{
	struct error ignored;

	return ask_daemon(setting, "gateway.writing", NULL, &ignored);
}
