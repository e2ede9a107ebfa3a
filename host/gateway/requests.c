#include "host/gateway/requests.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json_input.h"
#include "base/rpc.h"
#include "base/thread.h"
#include "host/gateway/spawn.h"
#include "host/gateway/vet.h"
#include "host/gateway/wire.h"
#include "jail/channel.h"

#define MAX_THREADS 256
#define MAX_LINE ((size_t)16 << 20)
#define CHUNK 65536
#define HELD_PREFIX "agent-"

/* The agent socket has more, which are the launcher's and the operator's. */
static const char *const plugin_ops[] = {
	"agent.attach", "agent.answer",  "agent.tool",    "agent.report", "agent.change",
	"agent.turn",   "agent.session", "agent.outcome", "egress.fetch", "lockdown.get",
};

static struct {
	char *launcher;
	char *daemon;
	atomic_int threads;

	pthread_mutex_t lock; /* over the next */
	json_t *held;         /* the agent of each jail that the gateway holds, by its name */
} shared = { .lock = PTHREAD_MUTEX_INITIALIZER };

void
requests_start(const struct setting *setting)
{
	shared.launcher = xstrdup(setting->launcher);
	shared.daemon = xstrdup(setting->options->site->agent_socket);
	shared.held = json_object();
}

/* Up to the newline only, since signals may follow it. */
static json_t *
read_request(int client, struct fds *streams)
{
	autobuf struct buf line = { 0 };
	struct error ignored;

	if (!channel_receive(client, buf_reserve(&line, 1), 1, streams))
		return NULL;
	for (buf_grew(&line, 1); !slice_ends(buf_slice(&line), "\n");) {
		char *room = buf_reserve(&line, CHUNK);
		ssize_t len = recv(client, room, CHUNK, MSG_PEEK);
		const char *end = len > 0 ? memchr(room, '\n', (size_t)len) : NULL;

		if (len > 0)
			len = recv(client, room, (size_t)(end ? end - room + 1 : len), 0);
		if (len <= 0 || line.len > MAX_LINE)
			return NULL;
		buf_grew(&line, (size_t)len);
	}
	return json_parse_input(buf_slice(&line), &ignored);
}

/* The user's other held jails have other rules, and may have credentials. */
static bool
is_held(const char *name)
{
	pthread_mutex_lock(&shared.lock);
	bool held = name && json_object_get(shared.held, name);
	pthread_mutex_unlock(&shared.lock);
	return held;
}

static bool
open_call(struct rpc *daemon, const json_t *request, struct error *err)
{
	const char *op = json_get_str(request, "op") ?: "";
	json_t *params = json_object_get(request, "params");
	bool listed = false;

	for (size_t i = 0; i < COUNT(plugin_ops); i++)
		listed |= strcmp(op, plugin_ops[i]) == 0;
	if (!listed || (strcmp(op, "egress.fetch") == 0 && !is_held(json_get_str(params, "holds"))))
		return error_set(err, "a jailed gateway may not make this call");
	return rpc_open(daemon, shared.daemon, err) &&
	       rpc_send(daemon, op, json_incref(params), err);
}

/* One call, until either side hangs up. */
static void
relay_call(int client, const json_t *request)
{
	CLEANUP(rpc_close) struct rpc daemon = RPC_CLOSED;
	struct error err;
	char bytes[CHUNK];

	if (!open_call(&daemon, request, &err)) {
		json_auto_t *refusal = json_pack("{sb s{so}}", "ok", false, "error", "message",
		                                 json_text(slice_of(err.text)));
		autobuf struct buf line = { 0 };

		json_append(&line, refusal);
		dprintf(client, "%s\n", buf_str(&line));
		return;
	}
	for (struct pollfd ends[] = { { client, POLLIN }, { daemon.fd, POLLIN } };
	     poll(ends, COUNT(ends), -1) > 0 && !ends[0].revents;) {
		ssize_t len = read(daemon.fd, bytes, sizeof(bytes));

		if (len <= 0 || !fd_write_all(client, slice_at(bytes, (size_t)len), &err))
			return;
	}
}

/* With the lock. Commands in one held jail share its processes, so they are one agent's. */
static bool
check_names(const struct jail_request *request, const char *agent, struct error *err)
{
	const char *hold = request->hold;
	const char *holder = request->join ? json_get_str(shared.held, request->join) : agent;

	if (!holder || strcmp(holder, agent) != 0)
		return error_set(err, "agent %s holds no jail named %s", agent, request->join);
	if (hold &&
	    (!slice_starts(slice_of(hold), HELD_PREFIX) || json_object_get(shared.held, hold)))
		return error_set(err, "%s is no new name that starts with " HELD_PREFIX, hold);
	return true;
}

/* Needs the lock. Returns the launcher's environment, which also locates the gateway's secrets. */
static json_t *
admit(const struct options *asked, const char *text, struct error *err)
{
	CLEANUP(plan_cleanup) struct plan *plan = plan_current();
	const struct openclaw *oc = plan->oc;
	const char *agent = json_get_str(asked->request.labels, "agent") ?: "";
	autofree char *overlay = check_names(&asked->request, agent, err)
	                             ? vet_launch(plan, asked, slice_of(text), err)
	                             : NULL;

	if (!overlay)
		return NULL;
	if (asked->request.hold)
		json_object_set_new(shared.held, asked->request.hold, json_string(agent));
	return json_pack("[oooo]", json_sprintf(POLICY_VARIABLE "=%s", overlay),
	                 json_sprintf("HOME=%s", oc->user_home),
	                 json_sprintf("OPENCLAW_STATE_DIR=%s", oc->state),
	                 json_sprintf("OPENCLAW_CONFIG_PATH=%s", oc->path));
}

static void
add_flag(json_t *words, const char *name, const char *value)
{
	if (value)
		json_array_append_new(words, json_sprintf("--%s=%s", name, value));
}

/* Made anew, so that it has only what was decided on. */
static json_t *
launcher_words(const struct options *asked)
{
	json_t *words =
	    json_pack("[ss]", shared.launcher, asked->verb == VERB_HOLD ? "hold" : "run");
	const char *key;
	json_t *value;

	json_array_append_new(words, json_string(asked->request.hold
	                                             ?: asked->files ? "--files"
	                                                             : NULL));
	json_array_append_new(words, json_string(asked->follow ? "--follow" : NULL));
	add_flag(words, "socket", shared.daemon);
	add_flag(words, "policy", asked->policy);
	add_flag(words, "policy-env", POLICY_VARIABLE);
	add_flag(words, "join", asked->request.join);
	json_object_foreach (asked->request.labels, key, value)
		json_array_append_new(words,
		                      json_sprintf("--label=%s=%s", key, json_string_value(value)));
	json_array_append_new(words, json_string("--"));
	for (size_t i = 0; asked->operands[i]; i++)
		json_array_append_new(words, json_string(asked->operands[i]));
	return words;
}

/* The caller frees the list, whose texts are borrowed. It ends at the first that is none. */
static const char **
texts_of(const json_t *array)
{
	const char **texts = xcalloc(json_array_size(array) + 1, sizeof(*texts));

	for (size_t i = 0; i < json_array_size(array); i++)
		texts[i] = json_string_value(json_array_get(array, i));
	return texts;
}

/* Passes signals on until the launcher ends. One whose asker has gone is killed. */
static int
attend(int client, pid_t pid)
{
	autoclose int process = pidfd_open(pid, 0);
	struct pollfd ends[] = { { client, POLLIN }, { process, POLLIN } };
	unsigned char number;

	while (process >= 0 && poll(ends, COUNT(ends), -1) > 0 && !ends[1].revents &&
	       read(client, &number, 1) == 1)
		kill(pid, number);
	kill(pid, SIGKILL);
	return child_wait(pid);
}

static bool
launch(int client, const json_t *params, struct fds *streams, int *status, struct error *err)
{
	autofree const char **given = texts_of(json_object_get(params, "words"));
	const char *overlay = json_get_str(params, "policy");
	bool holds = slice_is(slice_of(given[0]), "hold");
	CLEANUP(options_free) struct options asked = { .verb = holds ? VERB_HOLD : VERB_RUN };

	if (!overlay || !(holds || slice_is(slice_of(given[0]), "run")))
		return error_set(err,
		                 "it may only run or hold, with a policy in $" POLICY_VARIABLE);
	if (!options_parse(&asked, (char **)given, err))
		return false;

	pthread_mutex_lock(&shared.lock);
	json_auto_t *variables = admit(&asked, overlay, err);
	pthread_mutex_unlock(&shared.lock);
	if (!variables)
		return false;

	json_auto_t *words = launcher_words(&asked);
	autofree const char **argv = texts_of(words);
	autofree const char **env = texts_of(variables);
	pid_t pid = child_spawn(argv, env, streams);

	if (pid < 0) {
		error_sys(err, "cannot start a launcher");
	} else {
		fds_close(streams);
		*status = attend(client, pid);
	}
	pthread_mutex_lock(&shared.lock);
	if (holds)
		json_object_del(shared.held, asked.request.hold);
	pthread_mutex_unlock(&shared.lock);
	return pid > 0;
}

static void *
serve(void *ctx)
{
	autofree int *given = ctx;
	autoclose int client = *given;
	CLEANUP(fds_close) struct fds streams = { 0 };
	json_auto_t *request = read_request(client, &streams);
	int status = JAIL_NOT_MADE;
	struct error err;

	if (streams.count == 3 && slice_is(slice_of(json_get_str(request, "op")), LAUNCH_OP)) {
		if (!launch(client, json_object_get(request, "params"), &streams, &status, &err))
			dprintf(streams.fd[STDERR_FILENO],
			        "gatelatch: the gateway may not have this jail: %s\n", err.text);
		send(client, &(unsigned char){ (unsigned char)status }, 1, MSG_NOSIGNAL);
	} else if (request) {
		relay_call(client, request);
	}
	shared.threads--;
	return NULL;
}

void
requests_serve(int fd)
{
	int *client = NEW(int);
	pthread_t thread;
	struct error ignored;

	*client = fd;
	if (++shared.threads <= MAX_THREADS &&
	    thread_start(&thread, "request", serve, client, &ignored)) {
		pthread_detach(thread);
		return;
	}
	shared.threads--;
	close(fd);
	free(client);
}
