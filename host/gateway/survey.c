#include "host/gateway/survey.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "host/gateway/needs.h"
#include "host/gateway/spawn.h"

#define PREPENDED "tools.exec.pathPrepend"

static json_t *
question_of(const struct setting *setting, const struct openclaw *oc, const char *state,
            json_t *needs)
{
	const json_t *config = oc->config;
	const char *browser = json_str_at(config, "browser.executablePath"), *key;
	autofree char *beside = browser ? path_parent(browser) : NULL;
	json_t *more = json_pack("[s*]", beside), *workspaces = json_array(), *value;
	json_auto_t *agents = openclaw_agents(config);
	json_t *secrets = openclaw_files(oc);

	json_array_extend(more, json_at(config, PREPENDED));
	json_object_foreach (agents, key, value)
		json_array_extend(more, json_at(value, PREPENDED));
	json_object_foreach (needs, key, value)
		if (need_of(key, "rw") && strcmp(need_of(key, "rw"), state) != 0)
			json_array_append_new(workspaces, json_string(need_of(key, "rw")));
	json_array_append_new(secrets, json_string(setting->options->site->agent_socket));
	return json_pack("{ss ss so so so}", "state", state, "folder", setting->survey, "more",
	                 more, "workspaces", workspaces, "secrets", secrets);
}

static json_t *
ask(const struct setting *setting, const char *node, const json_t *question, struct error *err)
{
	autofree char *script = path_join(setting->plugin, "jail/survey.js");
	autofree char *answer = path_join(setting->survey, "found.json");
	autofree char *text = json_dumps(question, JSON_COMPACT);
	autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	autobuf struct buf found = { 0 };
	/* Not what NODE_OPTIONS loads, which is for the gateway. */
	const char *argv[] = { "/usr/bin/env", "NODE_OPTIONS=--no-warnings",
		               node,           script,
		               text,           NULL };
	pid_t pid =
	    child_spawn(argv, (const char *const *)environ, &(struct fds){ { nothing }, 1 });

	if (pid < 0 || child_wait(pid) != 0) {
		error_set(err, "%s could not run %s; put the gateway's own node first on PATH",
		          node, script);
		return NULL;
	}
	return file_read(answer, OPENCLAW_MAX_FILE, &found, err)
	           ? json_parse(buf_slice(&found), err)
	           : NULL;
}

json_t *
survey_take(const struct setting *setting, const struct openclaw *oc, const char *state,
            json_t *needs, json_t *last, struct error *err)
{
	const char *program = setting->options->command[0];
	json_auto_t *question = question_of(setting, oc, state, needs);

	if (json_equal(question, json_object_get(last, "question")))
		return json_incref(last);

	autofree char *node =
	    program_find(slice_ends(slice_of(program), "/node") ? program : "node");
	json_t *found = node ? ask(setting, node, question, err) : json_object();

	json_object_set(found, "question", question);
	return found;
}
