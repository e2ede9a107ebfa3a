/* The launcher while the command runs: one poll loop over all that can happen to a jail. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "jail/follow.h"
#include "jail/guarded/writer.h"
#include "jail/seccomp/trace.h"
#include "jail/streams.h"

#define TICK_MS 500
#define STOP_GRACE_MS 2000
#define NEVER INT64_MAX

struct watch;

/* Returns false when its descriptor is done with. */
typedef bool handler_fn(struct watch *watch, int fd, int events);

struct watch {
	struct launch *launch;
	struct pollfd *fds;
	handler_fn **handlers;
	size_t count;
	int64_t next_tick;
	int64_t next_metering;
	int64_t deadline; /* of resources.seconds */
	int64_t kill_at;
	int64_t idle_at; /* when a held jail's keeper is next asked whether it is alone */
	int64_t boot_by; /* while a VM boots; else NEVER */
	size_t joiners;
	bool begun;
	bool asked_keeper; /* and nobody has joined since */
	bool failed;       /* to restore the jail, as err says */
	struct error *err;
	int64_t hits[CGROUP_RESOURCES];
	bool follow_failed;
	bool disk_full;
	bool told_to_end;
	bool suspending;
	struct message verdict; /* the end, as a VM has told it; else zeroed */
	struct message *ended;
	bool done;
};

static const int forwarded[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT,
};

static void
watch_add(struct watch *watch, int fd, handler_fn *handler)
{
	size_t at = 1;

	while (at < watch->count && watch->fds[at].fd >= 0)
		at++;
	if (watch->count == 0)
		at = 0;
	if (at == watch->count) {
		watch->count++;
		watch->fds = xreallocarray(watch->fds, watch->count, sizeof(*watch->fds));
		watch->handlers =
		    xreallocarray(watch->handlers, watch->count, sizeof(*watch->handlers));
	}
	watch->fds[at] = (struct pollfd){ fd, POLLIN };
	watch->handlers[at] = handler;
}

static void
watch_forget(struct watch *watch, handler_fn *handler)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->handlers[i] == handler)
			watch->fds[i] = (struct pollfd){ -1 };
}

/* In a VM's guest, whose launcher on the host does the recording. */
static void
tell_host(const struct watch *watch, const struct message *message)
{
	if (watch->launch->request->host)
		channel_send(watch->launch->request->host, message, sizeof(*message), NULL);
}

/* A command in a VM has its keeper in the guest. The one here can still kill and wake the VM. */
static void
order(const struct watch *watch, enum message_type type, int value)
{
	const struct launch *launch = watch->launch;
	bool for_guest = launch->vm.on && watch->boot_by == NEVER && value != SIGKILL;

	if (for_guest)
		channel_tell(launch->setup, type, value);
	if (!for_guest || value == SIGCONT)
		channel_tell(launch->control, type, value);
}

static void
hit(struct watch *watch, enum resource resource, int64_t times)
{
	const char *name = resource_names[resource];

	if (times <= 0)
		return;
	record_count(&watch->launch->record, "limit", name, times,
	             json_pack("{s:s}", "limit", name));
	tell_host(watch, &(struct message){ MESSAGE_LIMIT, (int)resource, .times = times });
}

static void
blocked(struct watch *watch, const char *name)
{
	struct message message = { MESSAGE_BLOCKED };

	record_count(&watch->launch->record, "blocked", name, 1,
	             json_pack("{s:s}", "syscall", name));
	error_fill(&message.error, "", 0, "%s", name);
	tell_host(watch, &message);
}

static void
look_for_hits(struct watch *watch)
{
	struct statfs scratch;

	for (enum resource resource = 0; resource < CGROUP_RESOURCES; resource++) {
		int64_t hits = limits_hits(&watch->launch->limits, resource);

		hit(watch, resource, hits - watch->hits[resource]);
		watch->hits[resource] = hits;
	}
	bool full = fstatfs(watch->launch->scratch, &scratch) == 0 &&
	            (scratch.f_bavail == 0 || scratch.f_ffree == 0);

	hit(watch, RESOURCE_DISK, full && !watch->disk_full);
	watch->disk_full = full;
}

static void
stop(struct watch *watch)
{
	bool holds = watch->launch->request->hold;

	/* A held jail has no command whose exit would cut the grace short. */
	order(watch, MESSAGE_SIGNAL_ALL, holds ? SIGKILL : SIGTERM);
	if (watch->kill_at == NEVER)
		watch->kill_at = clock_steady() + STOP_GRACE_MS;
	watch->done |= !watch->launch->keeper;
}

static bool
on_daemon(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	if (record_heed(&watch->launch->record))
		stop(watch);
	return true;
}

/* After `bg` it would read what is typed for the shell, so it waits for `fg`, or for its end. */
static void
resume(struct watch *watch)
{
	if (watch->launch->request->hold || !streams_overhear())
		order(watch, MESSAGE_SIGNAL_ALL, SIGCONT);
	else if (watch->told_to_end)
		order(watch, MESSAGE_SIGNAL_ALL, SIGKILL);
	else
		raise(SIGSTOP);
}

static bool
on_signal(struct watch *watch, int fd, UNUSED int events)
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
		order(watch, MESSAGE_SIGNAL_ALL, SIGSTOP);
		if (!launch->keeper)
			raise(SIGSTOP);
	} else if (number == SIGCONT) {
		watch->suspending = false;
		resume(watch);
	} else if (!launch->request->hold) {
		order(watch, whole_job ? MESSAGE_SIGNAL_JOB : MESSAGE_SIGNAL, number);
	} else if (number != SIGWINCH) {
		stop(watch);
	}
	return true;
}

static bool
answer_call(struct watch *watch, int fd, int events, bool trace)
{
	struct record *record = &watch->launch->record;
	struct held_call call;
	struct stat info;

	if (events != POLLIN || fstat(fd, &info) < 0)
		return false;
	autoclose int relayed = S_ISSOCK(info.st_mode) ? writer_take_blocked(fd, &call) : -1;
	int listener = S_ISSOCK(info.st_mode) ? relayed : fd;

	if (relayed < 0 && !call_take(listener, &call))
		return true;
	if (trace && trace_covers(&call)) {
		json_t *problem = trace_judge(&call);

		call_continue(listener, &call);
		if (problem)
			record_count(record, "path", json_get_str(problem, "path"), 1, problem);
		return true;
	}
	syscall_refuse(listener, &call);
	if (!watch->launch->vm.on || !vm_expects(call.name))
		blocked(watch, call.name);
	return true;
}

static bool
on_call(struct watch *watch, int fd, int events)
{
	return answer_call(watch, fd, events, watch->launch->request->trace);
}

static bool
on_inherited_call(struct watch *watch, int fd, int events)
{
	if (answer_call(watch, fd, events, false))
		return true;
	close(fd);
	return false;
}

static bool
on_connection(struct watch *watch, int fd, UNUSED int events)
{
	jail_network_accept(&watch->launch->network, fd);
	return true;
}

static bool
on_ssh_agent(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	jail_network_accept_ssh_agent(&watch->launch->network);
	return true;
}

static bool
on_query(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	jail_network_answer(&watch->launch->network);
	return true;
}

static bool
on_reset(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	jail_network_report_resets(&watch->launch->network);
	return true;
}

static void
watch_network(struct watch *watch)
{
	const struct jail_network *network = &watch->launch->network;

	watch_forget(watch, on_connection);
	watch_forget(watch, on_query);
	watch_forget(watch, on_reset);
	for (size_t i = 0; i < network->count; i++)
		watch_add(watch, network->listeners[i], on_connection);
	watch_add(watch, network->dns, on_query);
	watch_add(watch, network->resets, on_reset);
}

static void
put_off_release(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	bool may = launch->request->hold && launch->policy->idle > 0 && watch->joiners == 0;

	watch->idle_at = may ? clock_steady() + launch->policy->idle : NEVER;
	watch->asked_keeper = false;
}

static handler_fn on_keeper, on_guest, on_listener;

/* When a keeper has said that it is alone, unless a command has joined since it was asked. */
static void
release(struct watch *watch)
{
	if (!watch->asked_keeper || watch->kill_at != NEVER)
		return;
	launch_release(watch->launch);
	watch_forget(watch, on_keeper);
	watch_forget(watch, on_guest);
	watch_forget(watch, on_call);
	watch_forget(watch, on_ssh_agent);
	watch_network(watch);
	watch->next_metering = watch->idle_at = NEVER;
}

static bool
on_keeper(struct watch *watch, int fd, UNUSED int events)
{
	struct message said;

	watch->launch->emptied = channel_receive(fd, &said, sizeof(said), NULL);
	/* With no last word, the keeper was killed, and the kernel did the same to the rest. */
	if (!watch->launch->emptied)
		said = (struct message){ .type = MESSAGE_ENDED, .value = SIGKILL };
	if (said.type == MESSAGE_ENDED) {
		*watch->ended = said;
		watch->launch->lingers = said.lingers;
		watch->done = true;
		return false;
	}
	watch->launch->emptied = false;
	/* No sooner, or a command that still reads would rob the shell of the terminal. */
	if (said.type == MESSAGE_STOPPED && watch->suspending)
		raise(SIGSTOP);
	if (said.type == MESSAGE_EMPTY)
		release(watch);
	tell_host(watch, &said);
	return true;
}

/* Once the command is about to run, or a held jail can be joined. */
static void
begin(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	int64_t seconds = launch->limits.each[RESOURCE_SECONDS].value;

	watch->boot_by = NEVER;
	put_off_release(watch);
	watch_forget(watch, on_listener);
	watch_add(watch, launch->share.listener, on_listener);
	if (watch->begun)
		return;
	watch->begun = true;
	watch->deadline = seconds ? clock_steady() + seconds * SECOND_MS : NEVER;
	if (launch->request->hold && !fd_write_all(STDOUT_FILENO, SLICE("ready\n"), watch->err))
		watch->done = watch->failed = true;
	tell_host(watch, &(struct message){ MESSAGE_READY });
}

/* Ends what stands for the command here. A VM that fails once it has started counts as killed. */
static void
conclude(struct watch *watch, const struct message *end)
{
	if (watch->verdict.type)
		return;
	watch->verdict = *end;
	if (end->type == MESSAGE_FAILED && end->value == JAIL_NOT_MADE && watch->boot_by == NEVER) {
		record_warn(&watch->launch->record, end->error.text);
		watch->verdict = (struct message){ MESSAGE_ENDED, SIGKILL };
	}
	watch->asked_keeper = false;
	order(watch, MESSAGE_SIGNAL, SIGKILL);
}

static bool
on_guest(struct watch *watch, int fd, UNUSED int events)
{
	struct message said;

	if (!vm_receive(fd, &said))
		return false;
	if (said.type == MESSAGE_READY && watch->boot_by != NEVER)
		begin(watch);
	if (said.type == MESSAGE_BLOCKED)
		blocked(watch, said.error.text);
	if (said.type == MESSAGE_LIMIT)
		hit(watch, (enum resource)said.value, said.times);
	if (said.type == MESSAGE_STOPPED && watch->suspending)
		channel_tell(watch->launch->control, MESSAGE_SIGNAL_ALL, SIGSTOP);
	if (said.type == MESSAGE_ENDED || said.type == MESSAGE_FAILED)
		conclude(watch, &said);
	if (said.type == MESSAGE_EMPTY)
		release(watch);
	return true;
}

/* In a VM's guest. */
static bool
on_host(struct watch *watch, int fd, UNUSED int events)
{
	struct message said;
	bool heard = channel_receive(fd, &said, sizeof(said), NULL);

	order(watch, heard ? said.type : MESSAGE_SIGNAL_ALL, heard ? said.value : SIGKILL);
	return heard;
}

/* Starts a jail that has just been made. */
static void
watch_jail(struct watch *watch)
{
	const struct launch *launch = watch->launch;

	watch_add(watch, launch->calls, on_call);
	watch_add(watch, launch->control, on_keeper);
	watch_network(watch);
	watch_add(watch, launch->network.ssh_agent, on_ssh_agent);
	watch->next_metering =
	    launch_is_metered(launch) ? clock_steady() + METER_MIN_PAUSE_MS : NEVER;
	if (launch->vm.on) {
		watch->boot_by = clock_steady() + VM_BOOT_S * SECOND_MS;
		/* A guest that reads no orders must not hold up the launcher. */
		fcntl(launch->setup, F_SETFL, O_NONBLOCK);
		watch_add(watch, launch->setup, on_guest);
	} else {
		begin(watch);
	}
	channel_tell(launch->setup, MESSAGE_GO, 0);
}

/* False if the jail does not follow its policy, or is ending. */
static bool
follow(struct watch *watch, bool asked)
{
	struct error err;

	if (!watch->launch->request->reload || watch->kill_at != NEVER)
		return false;

	enum following result = follow_policy(watch->launch, asked, &err);

	if (result == FOLLOW_ENDS || (result == FOLLOW_FAILED && !watch->follow_failed)) {
		error_prefix(&err, "%s",
		             result == FOLLOW_ENDS ? "the held jail ends"
		                                   : "the old rules stay in force");
		record_warn(&watch->launch->record, err.text);
	}
	watch->follow_failed = result == FOLLOW_FAILED;
	if (result == FOLLOW_CHANGED || result == FOLLOW_ENDS)
		watch_network(watch);
	if (result == FOLLOW_ENDS)
		stop(watch);
	return result != FOLLOW_ENDS;
}

static bool
on_joiner(struct watch *watch, int fd, UNUSED int events)
{
	int calls = share_inherit(fd);

	if (calls >= 0)
		watch_add(watch, calls, on_inherited_call);
	/* A joiner whose command failed waits for the close, so as to hear the reason. */
	jail_network_report_resets(&watch->launch->network);
	close(fd);
	watch->joiners--;
	put_off_release(watch);
	return false;
}

/* A released jail does not watch its policy, so that is read first. */
static void
restore(struct watch *watch)
{
	follow(watch, true);
	if (watch->done)
		return;
	watch->done = watch->failed = !launch_restore(watch->launch, watch->err);
	if (!watch->failed)
		watch_jail(watch);
}

static bool
on_listener(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	/* The joiner waits until the jail has begun again. */
	if (!watch->launch->keeper) {
		watch_forget(watch, on_listener);
		restore(watch);
		return true;
	}

	int joiner = share_accept(&watch->launch->share, &watch->launch->limits);

	if (joiner >= 0) {
		watch_add(watch, joiner, on_joiner);
		watch->joiners++;
		put_off_release(watch);
	}
	return true;
}

static bool
on_stdin(struct watch *watch, int fd, UNUSED int events)
{
	char ignored[256];
	ssize_t len = read(fd, ignored, sizeof(ignored));

	/* For a caller who has changed the policy, and must not start a command before it holds. */
	if (len > 0 && follow(watch, true))
		dprintf(STDOUT_FILENO, "%s\n", watch->follow_failed ? "failed" : "ready");
	if (len > 0 || (len < 0 && errno == EAGAIN))
		return true;
	stop(watch);
	return false;
}

static void
meter_memory(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	int64_t pause;

	hit(watch, RESOURCE_MEMORY,
	    meter_enforce(&launch->meter, limits_enforced(&launch->limits, RESOURCE_MEMORY),
	                  &pause));
	watch->next_metering = clock_steady() + pause;
}

/* Acts on what is due, and returns how long to wait for the next thing. */
static int
run_timers(struct watch *watch)
{
	struct launch *launch = watch->launch;
	int64_t now = clock_steady();

	if (now >= watch->deadline || now >= watch->kill_at) {
		order(watch, MESSAGE_SIGNAL_ALL, SIGKILL);
		hit(watch, RESOURCE_SECONDS, now >= watch->deadline);
		watch->deadline = watch->kill_at = watch->idle_at = NEVER;
		watch->asked_keeper = false;
		watch->done |= !launch->keeper;
	}
	if (now >= watch->next_tick) {
		watch->next_tick = now + TICK_MS;
		look_for_hits(watch);
		record_tick(&launch->record);
		follow(watch, false);
	}
	if (now >= watch->boot_by)
		conclude(watch, &(struct message){ MESSAGE_FAILED, JAIL_NOT_MADE,
		                                   .error.text = "the VM did not boot in time" });
	if (now >= watch->next_metering)
		meter_memory(watch);
	if (now >= watch->idle_at) {
		put_off_release(watch);
		watch->asked_keeper = true;
		order(watch, MESSAGE_EMPTY, 0);
	}

	/* A released jail sleeps, unless it must find a new daemon. */
	bool ticks = launch->keeper || (launch->record.launched && launch->record.presence.fd < 0);
	int64_t next = MIN(ticks ? watch->next_tick : NEVER, watch->next_metering);

	next = MIN(MIN(next, watch->idle_at), MIN(watch->deadline, watch->kill_at));
	return watch->done ? 0 : (int)MIN(next - now, INT_MAX);
}

static void
loop(struct watch *watch)
{
	while (!watch->done) {
		int timeout = run_timers(watch);

		/* The first is the daemon's, whose connection comes and goes. */
		watch->fds[0].fd = watch->launch->record.presence.fd;
		if (poll(watch->fds, watch->count, timeout) <= 0)
			continue;
		for (size_t i = 0; i < watch->count; i++) {
			struct pollfd ready = watch->fds[i];

			if (ready.revents && !watch->handlers[i](watch, ready.fd, ready.revents))
				watch->fds[i].fd = -1;
		}
	}
}

/* An rlimit shows only in the signal that it sends, and a shell passes that on as a status. */
static void
note_last_hits(struct watch *watch)
{
	const struct limit *limits = watch->launch->limits.each;
	int status = watch->ended->value;
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

	look_for_hits(watch);
	hit(watch, RESOURCE_DISK,
	    number == SIGXFSZ && !watch->disk_full &&
	        limits[RESOURCE_DISK].mechanism == BY_TMPFS_AND_RLIMIT);
	hit(watch, RESOURCE_CPU, number == SIGXCPU && limits[RESOURCE_CPU].mechanism == BY_RLIMIT);
}

static void
watch_close(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->handlers[i] == on_inherited_call || watch->handlers[i] == on_joiner ||
		    watch->handlers[i] == on_signal)
			fd_close(&watch->fds[i].fd);
	free(watch->fds);
	free(watch->handlers);
}

/* They stay blocked to the end, so that neither a late one nor SIGPIPE costs the exit's record. */
static int
catch_signals(void)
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

/* The channel closes at a successful exec, and otherwise holds the reason. */
static bool
did_start(const struct watch *watch, struct message *ended, struct error *err)
{
	struct pollfd setup = { watch->launch->setup, POLLIN };
	struct message failure = watch->verdict;

	if (watch->launch->vm.on ? failure.type != MESSAGE_FAILED
	                         : poll(&setup, 1, 0) <= 0 ||
	                               !channel_receive(setup.fd, &failure, sizeof(failure), NULL))
		return true;
	ended->value = failure.value;
	*err = failure.error;
	return false;
}

bool
launch_watch(struct launch *launch, struct message *ended, struct error *err)
{
	CLEANUP(watch_close)
	struct watch watch = {
		.launch = launch,
		.next_tick = clock_steady() + TICK_MS,
		.deadline = NEVER,
		.idle_at = NEVER,
		.boot_by = NEVER,
		.kill_at = NEVER,
		.err = err,
		.ended = ended,
	};
	int signals = catch_signals();

	if (signals < 0)
		return error_sys(err, "cannot watch for signals");
	watch_add(&watch, -1, on_daemon);
	watch_add(&watch, signals, on_signal);
	if (launch->request->hold)
		watch_add(&watch, STDIN_FILENO, on_stdin);
	if (launch->request->host)
		watch_add(&watch, launch->request->host, on_host);
	watch_jail(&watch);
	loop(&watch);
	if (watch.failed)
		return false;
	if (!launch->keeper)
		ended->value = 0;
	note_last_hits(&watch);
	if (watch.verdict.type == MESSAGE_ENDED)
		*ended = watch.verdict;
	if (!did_start(&watch, ended, err))
		return false;
	tell_host(&watch, ended);
	return true;
}
