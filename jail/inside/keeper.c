/*
 * The keeper: the parent of the command. In a jail of its own it is pid 1, so the kernel ends every
 * process with it. Joining a held jail, it stays outside the pid namespace, out of reach.
 */
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "jail/guarded/warden.h"
#include "jail/guarded/writer.h"
#include "jail/inside/network.h"
#include "jail/kernel.h"
#include "jail/launch.h"

struct keeper {
	int control;
	int children; /* a signalfd */
	pid_t command;
	bool is_init;
	bool holds;
	bool stopping; /* the launcher waits for MESSAGE_STOPPED */
	struct writer writer;
};

static bool
enter_namespaces(const struct launch *launch, struct error *err)
{
	if (launch->request->join && !share_enter(&launch->share, err))
		return false;
	if (unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0 ||
	    sethostname("jail", strlen("jail")) < 0 || setdomainname("", 0) < 0)
		return error_sys(err, "cannot make the jail's namespaces");
	return true;
}

/* /proc shows any process's arguments, and the launcher's may hold a policy with secrets. */
static void
hide_arguments(const struct launch *launch)
{
	char **argv = launch->request->argv;

	for (size_t i = 0; argv && argv[i]; i++)
		explicit_bzero(argv[i], strlen(argv[i]));
}

static bool
prepare(struct launch *launch, struct error *err)
{
	struct message mapped;

	hide_arguments(launch);
	if (setsid() < 0 || chdir("/") < 0)
		return error_sys(err, "cannot leave the terminal's session");
	if (!limits_enter(&launch->limits, err))
		return false;
	if (!channel_receive(launch->control, &mapped, sizeof(mapped), NULL))
		return error_set(err, "the launcher has gone");
	if (!enter_namespaces(launch, err) || !identity_assume(&launch->identity, err))
		return false;
	/* Changing ids resets both. A launcher that died before now shows as the channel's end. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    (!launch->request->join && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
		return error_sys(err, "cannot tie the jail to its launcher");
	return true;
}

/* A copy of a standard stream would keep its reader waiting. */
static bool
close_descriptors(const struct keeper *keeper, const struct sources *sources)
{
	autofree int *kept = xcalloc(sources->count + 4, sizeof(*kept));
	size_t count = 0;

	kept[count++] = keeper->control;
	kept[count++] = keeper->writer.proc;
	kept[count++] = keeper->writer.channel;
	kept[count++] = keeper->writer.warden;
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i].guard)
			kept[count++] = sources->items[i].fd;
	return close_all_but(kept, count);
}

static bool
let_go(struct keeper *keeper, const struct sources *sources)
{
	bool writes = keeper->writer.channel >= 0;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	/* The writer reads the paths in its callers' memory. */
	if (!close_descriptors(keeper, sources) ||
	    !capabilities_drop(writes ? 1U << CAP_SYS_PTRACE : 0) ||
	    sigprocmask(SIG_BLOCK, &set, NULL) < 0 ||
	    (writes && !writer_start(&keeper->writer, keeper->is_init)))
		return false;
	keeper->children = signalfd(-1, &set, SFD_NONBLOCK);
	return keeper->children >= 0;
}

static void
signal_job(const struct keeper *keeper, int number)
{
	/* The command has no group until it has called setsid. */
	if (keeper->command > 0 && kill(-keeper->command, number) < 0)
		kill(keeper->command, number);
}

static void
signal_all(const struct keeper *keeper, int number)
{
	if (keeper->is_init)
		kill(-1, number);
	else
		signal_job(keeper, number);
}

/* Whether a process is left that needs the writer. */
static bool
serve_writes(struct keeper *keeper, int timeout)
{
	struct pollfd calls = { keeper->writer.listener, POLLIN };

	if (calls.fd >= 0 && poll(&calls, 1, timeout) > 0)
		writer_serve(&keeper->writer, calls.revents);
	return keeper->writer.listener >= 0;
}

/* What a joined command leaves running lasts until the held jail ends. */
static _Noreturn void
leave(struct keeper *keeper)
{
	while (!keeper->is_init && serve_writes(keeper, -1))
		continue;
	_exit(0);
}

static _Noreturn void
finish(struct keeper *keeper, int status)
{
	struct message ended = { .type = MESSAGE_ENDED, .value = status };

	/* Reaped first, so that what they used is counted. */
	if (keeper->is_init) {
		kill(-1, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0)
			continue;
	}
	getrusage(RUSAGE_CHILDREN, &ended.usage);
	ended.lingers = serve_writes(keeper, 0);
	channel_send(keeper->control, &ended, sizeof(ended), NULL);
	leave(keeper);
}

static void
reap(struct keeper *keeper)
{
	struct signalfd_siginfo info;
	int status;

	while (read(keeper->children, &info, sizeof(info)) > 0)
		continue;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (pid != keeper->command)
			continue;
		if (!keeper->holds || status != 0)
			finish(keeper, status);
		keeper->command = 0;
	}
}

static void
obey(struct keeper *keeper)
{
	struct message order;

	if (!channel_receive(keeper->control, &order, sizeof(order), NULL)) {
		signal_all(keeper, SIGKILL);
		if (!keeper->is_init)
			waitpid(keeper->command, NULL, 0);
		leave(keeper);
	}
	if (order.type == MESSAGE_EMPTY) {
		if (kill(-1, 0) < 0 && errno == ESRCH)
			channel_tell(keeper->control, MESSAGE_EMPTY, 0);
		return;
	}
	if (keeper->holds && order.value == SIGKILL)
		finish(keeper, 0);
	keeper->stopping |= order.value == SIGSTOP;
	if (order.type == MESSAGE_SIGNAL_ALL)
		signal_all(keeper, order.value);
	else if (order.type == MESSAGE_SIGNAL_JOB)
		signal_job(keeper, order.value);
	else if (keeper->command > 0)
		kill(keeper->command, order.value);
}

static void
report_stop(struct keeper *keeper)
{
	siginfo_t info = { .si_pid = 0 };

	if (keeper->command > 0 &&
	    waitid(P_PID, (id_t)keeper->command, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
	    info.si_pid == 0)
		return;
	keeper->stopping = false;
	channel_tell(keeper->control, MESSAGE_STOPPED, 0);
}

static _Noreturn void
keep(struct keeper *keeper)
{
	reap(keeper);
	for (;;) {
		struct pollfd watched[] = {
			{ keeper->writer.listener, POLLIN },
			{ keeper->children, POLLIN },
			{ keeper->control, POLLIN },
		};

		if (poll(watched, COUNT(watched), -1) <= 0)
			continue;
		writer_serve(&keeper->writer, watched[0].revents);
		if (watched[1].revents)
			reap(keeper);
		if (watched[2].revents)
			obey(keeper);
		if (keeper->stopping)
			report_stop(keeper);
	}
}

static bool
start_command(struct launch *launch, struct keeper *keeper, struct error *err)
{
	bool joins = launch->request->join;
	autoclose int ours = -1;
	autoclose int theirs = -1;
	autoclose int writer = -1;

	if (jail_policy_guards(launch->policy) &&
	    !writer_prepare(&keeper->writer, &launch->sources, &writer, err))
		return false;
	if (launch_makes_network(launch) && !channel_open(&ours, &theirs))
		return error_sys(err, "cannot open a channel to the command");
	keeper->command = fork();
	if (keeper->command < 0)
		return error_sys(err, "cannot start the command%s",
		                 joins ? " (the held jail may be full, or have ended)" : "");
	if (keeper->command == 0)
		command_main(launch, theirs, writer);
	if (ours >= 0)
		network_make(ours, launch->policy->loopback);
	return true;
}

void
keeper_main(struct launch *launch)
{
	struct keeper keeper = {
		.control = launch->control,
		.holds = launch->request->hold,
		.writer = WRITER_NONE,
	};
	struct error err;

	/* Asked of the kernel, because kill(-1) anywhere else would end the user's session. */
	keeper.is_init = getpid() == 1;
	keeper.writer.warden = launch->request->gateway ? WARDEN_FD : -1;
	if (!prepare(launch, &err) || !start_command(launch, &keeper, &err))
		channel_fail(launch->setup, JAIL_NOT_MADE, &err);
	if (!let_go(&keeper, &launch->sources)) {
		signal_all(&keeper, SIGKILL);
		_exit(JAIL_NOT_MADE);
	}
	keep(&keeper);
}
