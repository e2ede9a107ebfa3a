/* Passing signals on to the jail, and stopping it. */
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "jail/streams.h"
#include "jail/watch/private.h"

#define STOP_GRACE_MS 2000

static const int forwarded[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT,
};

void
watch_order(const struct watch *watch, enum message_type type, int value)
{
	const struct launch *launch = watch->launch;
	bool for_guest = launch->vm.on && watch->boot_by == NEVER && value != SIGKILL;

	if (for_guest)
		channel_tell(launch->setup, type, value);
	if (!for_guest || value == SIGCONT)
		channel_tell(launch->control, type, value);
}

void
watch_end_jail(struct watch *watch)
{
	bool holds = watch->launch->request->hold;

	/* A held jail has no command whose exit would cut the grace short. */
	watch_order(watch, MESSAGE_SIGNAL_ALL, holds ? SIGKILL : SIGTERM);
	if (watch->kill_at == NEVER)
		watch->kill_at = clock_steady() + STOP_GRACE_MS;
	watch->done |= !watch->launch->keeper;
}

/* After `bg` it would read what is typed for the shell, so it waits for `fg`, or for its end. */
static void
resume(struct watch *watch)
{
	if (watch->launch->request->hold || !streams_overhear())
		watch_order(watch, MESSAGE_SIGNAL_ALL, SIGCONT);
	else if (watch->told_to_end)
		watch_order(watch, MESSAGE_SIGNAL_ALL, SIGKILL);
	else
		raise(SIGSTOP);
}

bool
watch_on_signal(struct watch *watch, int fd, UNUSED int events)
{
	const struct launch *launch = watch->launch;
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return true;
	int number = (int)info.ssi_signo;
	/* A terminal signals a whole job. So does a joiner, whose exit would not end the rest. */
	bool whole_job = info.ssi_code == SI_KERNEL || launch->request->join;

	watch->told_to_end |= number == SIGTERM || number == SIGHUP;
	if (number == SIGTSTP) {
		watch->suspending = true;
		watch_order(watch, MESSAGE_SIGNAL_ALL, SIGSTOP);
		if (!launch->keeper)
			raise(SIGSTOP);
	} else if (number == SIGCONT) {
		watch->suspending = false;
		resume(watch);
	} else if (!launch->request->hold) {
		watch_order(watch, whole_job ? MESSAGE_SIGNAL_JOB : MESSAGE_SIGNAL, number);
	} else if (number != SIGWINCH) {
		watch_end_jail(watch);
	}
	return true;
}

int
watch_catch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(forwarded); i++)
		sigaddset(&set, forwarded[i]);
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return fd;
}
