/* `gateway run`: starts the gateway's jail, again when need be, and brings it the daemon's
 * connections. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/rpc.h"
#include "host/gateway/needs.h"
#include "host/gateway/requests.h"
#include "host/gateway/spawn.h"
#include "host/gateway/warden.h"
#include "host/gateway/wire.h"
#include "jail/channel.h"

#define TICK_MS 250
#define LOOK_MS SECOND_MS
/* OpenClaw lets its turns finish for up to five minutes. */
#define RESTART_GRACE_MS (6 * MINUTE_MS)
#define NEVER INT64_MAX

struct supervisor {
	struct setting setting;
	struct plan *plan;
	struct error complaint; /* the last, which is not repeated */
	char *scratch;          /* a private folder, for what the jail mounts of ours */
	char *overlay;          /* the file there from which the launcher follows the plan */
	char *daemon_path;
	struct rpc daemon;
	int lock;
	int signals;
	int listener;
	bool stopping;

	/* The jail that runs now. */
	pid_t launcher; /* or 0 */
	json_t *fixed;  /* see plan.h */
	struct warden *warden;
	int relay;
	bool served;     /* the gateway has taken a connection */
	int64_t kill_at; /* NEVER, unless it is to be replaced */
	int64_t next_look;
};

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

static void
complain(struct supervisor *s, const struct error *err)
{
	if (strcmp(s->complaint.text, err->text) != 0)
		s->setting.options->say("gatelatch: %s", err->text);
	s->complaint = *err;
}

static bool
replan(struct supervisor *s, struct error *err)
{
	if (!plan_renew(&s->setting, err))
		return false;

	CLEANUP(plan_cleanup) struct plan *last = s->plan;

	s->plan = plan_current();
	for (size_t i = 0; i < json_array_size(s->plan->lacks); i++) {
		const json_t *lack = json_array_get(s->plan->lacks, i);

		if (!last || !json_equal(lack, json_array_get(last->lacks, i)))
			s->setting.options->say("gatelatch: %s: %s; %s", json_get_str(lack, "name"),
			                        json_get_str(lack, "why"),
			                        json_get_str(lack, "fix"));
	}
	s->complaint.text[0] = '\0';

	autofree char *text = json_dumps(s->plan->policy, JSON_COMPACT);

	return (last && json_equal(last->policy, s->plan->policy)) ||
	       file_replace(s->overlay, slice_of(text), 0600, err);
}

/* The jail's home and /tmp are gone at each restart. The operator's policy wins over these. */
static void
move_caches(const struct plan *plan)
{
	static const char *const names[] = { "XDG_CACHE_HOME", "NODE_COMPILE_CACHE",
		                             "npm_config_cache" };

	for (size_t i = 0; i < COUNT(names); i++) {
		autofree char *path = xasprintf("%s/gatelatch/.cache/%s", plan->state, names[i]);

		setenv(names[i], path, 1);
	}
	unsetenv("TMPDIR");
	unsetenv("GATELATCH_TOKEN");
}

static bool
start_jail(struct supervisor *s, struct error *err)
{
	const struct gateway_options *options = s->setting.options;
	autofree char *program = program_find(options->command[0]);
	autofree char *port = xasprintf("%u", openclaw_port(s->plan->oc));
	bool own = json_object_get(s->plan->fixed, "own");
	const char *words[] = { s->setting.launcher,
		                "run",
		                "--gateway",
		                "--socket",
		                options->site->agent_socket,
		                "--policy-overlay",
		                s->overlay,
		                own ? "--policy" : NULL,
		                own ? options->policy : NULL,
		                "--",
		                s->setting.launcher,
		                RELAY_VERB,
		                port,
		                program };
	size_t count = 0, at = 0;
	autoclose int theirs = -1;
	autoclose int keepers = -1;
	int wardens;

	if (!program)
		return error_as(
		    err, REASON_USAGE,
		    "cannot find %s; put it on PATH, or give the gateway's command after --",
		    options->command[0]);
	while (options->command[count])
		count++;

	autofree const char **argv = xcalloc(COUNT(words) + count, sizeof(*argv));

	for (size_t i = 0; i < COUNT(words); i++)
		if (words[i])
			argv[at++] = words[i];
	memcpy(&argv[at], &options->command[1], count * sizeof(*argv));
	if (!channel_open(&s->relay, &theirs) || fcntl(s->relay, F_SETFL, O_NONBLOCK) < 0 ||
	    !channel_open(&wardens, &keepers))
		return error_sys(err, "cannot open a channel to the gateway");
	if (!(s->warden = warden_start(&s->setting, wardens, err)))
		return false;
	s->launcher =
	    child_spawn(argv, (const char *const *)environ,
	                &(struct fds){ { theirs, STDOUT_FILENO, STDERR_FILENO, keepers }, 4 });
	json_decref(s->fixed);
	s->fixed = json_incref(s->plan->fixed);
	s->served = false;
	s->kill_at = NEVER;
	return s->launcher > 0 || error_sys(err, "cannot start the launcher");
}

/* A jail's mounts are fixed, so a config that needs others needs a new jail. */
static void
follow_config(struct supervisor *s)
{
	json_auto_t *before = json_incref(s->plan->fixed);
	struct error err;

	if (!warden_pause(s->warden))
		return;

	bool planned = replan(s, &err);

	warden_resume(s->warden);
	s->next_look = clock_steady() + LOOK_MS;
	if (!planned) {
		complain(s, &err);
		return;
	}
	/* Only at the second look, so that the call which made the change gets its answer. */
	if (s->stopping || s->kill_at != NEVER || !json_equal(before, s->plan->fixed) ||
	    json_equal(s->fixed, s->plan->fixed))
		return;
	s->setting.options->say("gatelatch: restarting the gateway, since its jail has changed");
	s->kill_at = clock_steady() + RESTART_GRACE_MS;
	kill(s->launcher, SIGTERM);
}

static void
on_signal(struct supervisor *s)
{
	struct signalfd_siginfo info;

	if (read(s->signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return;
	s->stopping |= info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2;
	if (s->launcher > 0)
		kill(s->launcher, (int)info.ssi_signo);
}

static void
on_connection(struct supervisor *s)
{
	CLEANUP(fds_close) struct fds connection = { 0 };
	uint16_t port;

	if (!channel_receive(s->daemon.fd, &port, sizeof(port), &connection))
		rpc_close(&s->daemon);
	else if (s->relay >= 0)
		channel_send(s->relay, &port, sizeof(port), &connection);
}

static void
turn(struct supervisor *s)
{
	bool waits = s->daemon.fd < 0;
	struct pollfd fds[] = { { s->signals, POLLIN },
		                { s->daemon.fd, POLLIN },
		                { s->listener, POLLIN } };
	struct error ignored;
	int client;

	if (poll(fds, COUNT(fds), TICK_MS) < 0)
		return;
	if (fds[0].revents)
		on_signal(s);
	if (fds[1].revents)
		on_connection(s);
	if (fds[2].revents && (client = accept4(s->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
		requests_serve(client);
	if (waits && !rpc_open(&s->daemon, s->daemon_path, &ignored))
		s->daemon = RPC_CLOSED;
}

static bool
has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Returns the gateway's exit status. */
static int
attend_jail(struct supervisor *s)
{
	while (!has_ended(s->launcher)) {
		turn(s);
		if (clock_steady() >= s->next_look)
			follow_config(s);
		if (clock_steady() >= s->kill_at)
			kill(s->launcher, SIGKILL);
	}
	int status = child_wait(s->launcher);

	s->served = recv(s->relay, &(char){ 0 }, 1, 0) == 1 ||
	            (errno == ECONNRESET && recv(s->relay, &(char){ 0 }, 1, 0) == 1);
	s->launcher = 0;
	warden_stop(TAKE(s->warden));
	fd_close(&s->relay);
	return status;
}

static bool
supervise(struct supervisor *s, int *status, struct error *err)
{
	do {
		/* No jail starts without a record. */
		while (s->daemon.fd < 0 && !s->stopping)
			turn(s);
		if (s->stopping)
			break;
		if (!replan(s, err) || !start_jail(s, err))
			return false;
		*status = attend_jail(s);
		/* Under a supervisor, that is how OpenClaw asks to be restarted. */
	} while (!s->stopping && (s->kill_at != NEVER || (*status == 0 && s->served)));
	return true;
}

/* Two gateways would corrupt one state, and OpenClaw's own lock cannot see past a jail. */
static bool
check_alone(struct supervisor *s, struct error *err)
{
	autofree char *address = xasprintf("127.0.0.1:%u", openclaw_port(s->plan->oc));
	autoclose int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct endpoint port;

	s->lock = open(s->plan->state, O_RDONLY | O_CLOEXEC);
	if (flock(s->lock, LOCK_EX | LOCK_NB) < 0)
		return error_sys(err, "another `gatelatch gateway run` has %s; stop it first",
		                 s->plan->state);
	return endpoint_parse(slice_of(address), &port, err) &&
	       (connect(probe, (struct sockaddr *)&port.address, port.address_len) != 0 ||
	        error_set(err, "a gateway already runs at %s, outside a jail; stop it first",
	                  address));
}

static bool
run_tool(const char *const *argv)
{
	pid_t pid = child_spawn(argv, (const char *[]){ NULL }, &(struct fds){ 0 });

	return pid > 0 && child_wait(pid) == 0;
}

static bool
open_folders(struct supervisor *s, struct error *err)
{
	struct setting *setting = &s->setting;
	autofree char *draft = xstrdup("/tmp/gatelatch-gateway-XXXXXX");

	s->scratch = mkdtemp(draft) ? realpath(draft, NULL) : NULL;
	/* systemd's cleaning of /tmp spares a folder that is locked. */
	if (!s->scratch || flock(open(draft, O_RDONLY | O_CLOEXEC), LOCK_SH) < 0)
		return error_sys(err, "cannot make %s", draft);
	s->overlay = path_join(s->scratch, "policy.json");
	setting->survey = path_join(s->scratch, "survey");
	setting->plugin_copy = path_join(s->scratch, "plugin");
	if (!run_tool(
	        (const char *[]){ "/bin/cp", "-R", setting->plugin, setting->plugin_copy, NULL }))
		return error_set(err, "cannot copy %s to %s", setting->plugin, s->scratch);
	setting->requests = path_join(s->scratch, "requests.sock");
	s->listener = rpc_listen(setting->requests, err);
	/* The folder keeps others out. Under root, the jail is one of those. */
	return s->listener >= 0 && (chmod(setting->requests, 0666) == 0 ||
	                            error_sys(err, "cannot open %s", setting->requests));
}

static bool
catch_signals(struct supervisor *s, struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < COUNT(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	s->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return s->signals >= 0 || error_sys(err, "cannot watch for signals");
}

static bool
prepare(struct supervisor *s, struct error *err)
{
	struct setting *setting = &s->setting;
	const char *agent_socket = setting->options->site->agent_socket;
	autofree char *real = realpath(agent_socket, NULL);
	autofree char *folder = path_parent(real ?: agent_socket);

	file_never_wait();
	s->daemon_path = path_join(folder, GATEWAY_SOCKET);
	setting->launcher = home_installed("bin/gatelatch-jail", err);
	setting->inside = home_installed("libexec/gatelatch-inside", err);
	setting->plugin = home_installed("share/gatelatch/plugin", err);
	if (!setting->plugin || !setting->launcher || !setting->inside || !catch_signals(s, err) ||
	    !open_folders(s, err))
		return false;
	requests_start(setting);
	if (!replan(s, err) || !check_alone(s, err))
		return false;
	if (!rpc_open(&s->daemon, s->daemon_path, err)) {
		if (!setting->options->waits)
			return false;
		s->daemon = RPC_CLOSED;
		complain(s, error_prefix(err, "waiting"));
	}
	move_caches(s->plan);
	return true;
}

static void
supervisor_close(struct supervisor *s)
{
	warden_stop(s->warden);
	plan_cleanup(&s->plan);
	if (s->scratch)
		run_tool((const char *[]){ "/bin/rm", "-rf", s->scratch, NULL });
	rpc_close(&s->daemon);
	json_decref(s->fixed);
	free(s->scratch);
	free(s->overlay);
	free(s->daemon_path);
	free(s->setting.launcher);
	free(s->setting.inside);
	free(s->setting.plugin);
	free(s->setting.plugin_copy);
	free(s->setting.survey);
	free(s->setting.requests);
}

bool
gateway_run(const struct gateway_options *options, int *status, struct error *err)
{
	CLEANUP(supervisor_close)
	struct supervisor s = { .setting.options = options, .daemon = RPC_CLOSED, .relay = -1 };

	return prepare(&s, err) && supervise(&s, status, err);
}
