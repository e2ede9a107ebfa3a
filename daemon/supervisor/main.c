/*
 * What `gatelatch serve` becomes. It starts the core, and each helper that the core asks for, since
 * no confined process can run a program. It reads no config, and no bytes but the core's.
 */
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/home.h"
#include "base/say.h"
#include "daemon/supervisor/start.h"
#include "daemon/supervisor/systemd.h"
#include "privsep/confine.h"
#include "privsep/ipc.h"

#define CORE_RESTART_MS 250

struct running_helper {
	LIST_ENTRY(running_helper) link;
	int64_t id;
	enum process process;
	pid_t pid;
};

struct supervisor {
	char **arguments; /* the state folder, then UNCONFINED_FLAG or NULL */
	struct loop *loop;
	int signals, systemd;
	struct timer restart;
	bool serving, stopping;

	pid_t core; /* 0 while there is none */
	struct ipc *channel;
	LIST_HEAD(, running_helper) helpers;
	/* Held here so that a port stays ours, and its clients wait, while a helper is replaced. */
	struct {
		int fds[1 + MESSAGE_FDS]; /* the first place is for the channel */
		size_t count;
	} sockets[PROCESS_COUNT];
};

_Noreturn static void
fail(const struct error *err)
{
	daemon_rank_error();
	daemon_say("%s", err->text);
	_exit(1);
}

static void
start_helper(struct supervisor *self, int64_t id, enum process process, int channel)
{
	int *fds = self->sockets[process].fds;

	fds[0] = channel;

	pid_t pid =
	    start_process(process, fds, 1 + self->sockets[process].count, &self->arguments[1]);

	if (pid < 0) {
		daemon_warn("cannot start the %s process: %s", process_names[process],
		            strerror(errno));
		return;
	}

	struct running_helper *helper = NEW(struct running_helper);

	*helper = (struct running_helper){ .id = id, .process = process, .pid = pid };
	LIST_INSERT_HEAD(&self->helpers, helper, link);
}

static bool
on_message(void *ctx, struct message *message)
{
	struct supervisor *self = ctx;
	int64_t id = json_get_int(message->fields, "id", 0);
	int64_t process = json_get_int(message->fields, "process", 0);
	bool helper_named = process > PROCESS_CORE && process < PROCESS_COUNT && message->fd_count;
	struct running_helper *helper;

	if (message->type == MSG_SERVING) {
		self->serving = true;
		systemd_tell(self->systemd, "READY=1");
	} else if (message->type == MSG_KILL) {
		LIST_FOREACH (helper, &self->helpers, link) {
			if (helper->id == id)
				kill(helper->pid, SIGKILL);
		}
	} else if (message->type == MSG_START && helper_named) {
		start_helper(self, id, process, message->fds[0]);
	} else if (message->type == MSG_KEEP && helper_named &&
	           self->sockets[process].count < MESSAGE_FDS) {
		self->sockets[process].fds[++self->sockets[process].count] = take_fd(message->fds);
	} else {
		return false;
	}
	return true;
}

static void
on_channel_ended(void *ctx, UNUSED bool fault)
{
	struct supervisor *self = ctx;

	ipc_close(TAKE(self->channel));
}

static void
start_core(void *ctx)
{
	static const struct ipc_handler handler = { on_message, on_channel_ended };
	struct supervisor *self = ctx;
	struct error err;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0 ||
	    (self->core = start_process(PROCESS_CORE, &pair[1], 1, self->arguments)) < 0) {
		error_sys(&err, "cannot start the core");
		fail(&err);
	}
	close(pair[1]);
	self->serving = false;
	self->channel = ipc_open(self->loop, pair[0], PROCESS_CORE, &handler, self);
}

static void
forget_core(struct supervisor *self)
{
	self->core = 0;
	ipc_close(TAKE(self->channel));
	for (struct running_helper *helper; (helper = LIST_FIRST(&self->helpers)); free(helper)) {
		LIST_REMOVE(helper, link);
		kill(helper->pid, SIGKILL);
		waitpid(helper->pid, NULL, 0);
	}
	for (size_t i = 0; i < PROCESS_COUNT; i++) {
		while (self->sockets[i].count > 0)
			close(self->sockets[i].fds[self->sockets[i].count--]);
	}
}

/* One that fails to start has said why, and would only fail again. */
static void
on_core_exit(struct supervisor *self, int status)
{
	forget_core(self);
	if (WIFSIGNALED(status))
		daemon_warn("the core process died: %s. If that repeats, its store may be damaged; "
		            "run `gatelatch audit verify`",
		            strsignal(WTERMSIG(status)));
	if (self->stopping || !self->serving)
		_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
	timer_start(&self->restart, self->loop, CORE_RESTART_MS, start_core, self);
}

static void
on_helper_exit(struct supervisor *self, pid_t pid, int status)
{
	autofree struct running_helper *helper = LIST_FIRST(&self->helpers);

	while (helper && helper->pid != pid)
		helper = LIST_NEXT(helper, link);
	if (helper == NULL)
		return;
	LIST_REMOVE(helper, link);
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
		daemon_warn("the %s process died: %s", process_names[helper->process],
		            strsignal(WTERMSIG(status)));
}

static void
on_signal(void *ctx)
{
	struct supervisor *self = ctx;
	struct signalfd_siginfo info;
	int status;

	if (read(self->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT) {
		self->stopping = true;
		systemd_tell(self->systemd, "STOPPING=1");
		if (self->core == 0)
			_exit(0);
	}
	if (info.ssi_signo != SIGCHLD && self->core)
		kill(self->core, (int)info.ssi_signo);
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == self->core)
			on_core_exit(self, status);
		else
			on_helper_exit(self, pid, status);
	}
}

static bool
take_signals(struct supervisor *self, struct error *err)
{
	sigset_t handled;

	sigemptyset(&handled);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGHUP);
	sigaddset(&handled, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	self->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	return self->signals >= 0 || error_sys(err, "cannot take signals");
}

/* Its children inherit this, so it must leave them all that they need. */
static bool
confine_supervisor(struct error *err)
{
	static const char *const loaders[] = { "/lib", "/lib64", "/nix/store" };
	autofree char *programs = home_installed("libexec", err);
	struct landlock rules;

	if (landlock_abi() == 0)
		return error_set(err, "this kernel has no Landlock to confine the daemon with; add "
		                      "landlock to lsm= on its command line, or set "
		                      "confinement.enabled to false in gatelatch.yaml");
	if (programs == NULL || !landlock_open_execution(&rules, landlock_abi(), err))
		return false;
	confine_grant(&rules, "/", GRANT_MOVE);
	confine_grant(&rules, programs, GRANT_READ);
	for (size_t i = 0; i < COUNT(loaders); i++)
		confine_grant(&rules, loaders[i], GRANT_READ);
	return confine(&rules, ~0U, err);
}

int
main(int argc, char **argv)
{
	struct supervisor self = { .arguments = &argv[1], .systemd = systemd_open() };
	struct rlimit files;
	struct error err;

	if (argc < 2) {
		error_set(&err, "this program is part of `gatelatch serve`; run that");
		fail(&err);
	}
	/* Each client takes two descriptors. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (!take_signals(&self, &err) || !confine_memory(&err) ||
	    (argc == 2 && !confine_supervisor(&err)))
		fail(&err);
	/* Only now: from 1.45, libuv would open an io_uring, and abort when it may not use it. */
	self.loop = loop_new();
	watch_start(self.loop, self.signals, on_signal, &self);
	start_core(&self);
	for (;;)
		loop_turn(self.loop);
}
