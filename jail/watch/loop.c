/* The launcher while the command runs: one poll loop over all that can happen to a jail. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "jail/watch/private.h"

#define TICK_MS 500

void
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

void
watch_forget(struct watch *watch, handler_fn *handler)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->handlers[i] == handler)
			watch->fds[i] = (struct pollfd){ -1 };
}

static bool
on_daemon(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	if (record_heed(&watch->launch->record))
		watch_end_jail(watch);
	return true;
}

bool
watch_on_keeper(struct watch *watch, int fd, UNUSED int events)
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
		watch_release(watch);
	watch_tell_host(watch, &said);
	return true;
}

void
watch_begin(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	int64_t seconds = launch->limits.each[RESOURCE_SECONDS].value;

	watch->boot_by = NEVER;
	watch_put_off_release(watch);
	watch_forget(watch, watch_on_listener);
	watch_add(watch, launch->share.listener, watch_on_listener);
	if (watch->begun)
		return;
	watch->begun = true;
	watch->deadline = seconds ? clock_steady() + seconds * SECOND_MS : NEVER;
	if (launch->request->hold && !fd_write_all(STDOUT_FILENO, SLICE("ready\n"), watch->err))
		watch->done = watch->failed = true;
	watch_tell_host(watch, &(struct message){ MESSAGE_READY });
}

void
watch_jail(struct watch *watch)
{
	const struct launch *launch = watch->launch;

	watch_add(watch, launch->calls, watch_on_call);
	watch_add(watch, launch->control, watch_on_keeper);
	watch_network(watch);
	watch_add(watch, launch->network.ssh_agent, watch_on_ssh_agent);
	watch->next_metering =
	    launch_is_metered(launch) ? clock_steady() + METER_MIN_PAUSE_MS : NEVER;
	if (launch->vm.on) {
		watch->boot_by = clock_steady() + VM_BOOT_S * SECOND_MS;
		/* A guest that reads no orders must not hold up the launcher. */
		fcntl(launch->setup, F_SETFL, O_NONBLOCK);
		watch_add(watch, launch->setup, watch_on_guest);
	} else {
		watch_begin(watch);
	}
	channel_tell(launch->setup, MESSAGE_GO, 0);
}

/* Acts on what is due, and returns how long to wait for the next thing. */
static int
run_timers(struct watch *watch)
{
	struct launch *launch = watch->launch;
	int64_t now = clock_steady();

	if (now >= watch->deadline || now >= watch->kill_at) {
		watch_order(watch, MESSAGE_SIGNAL_ALL, SIGKILL);
		watch_hit(watch, RESOURCE_SECONDS, now >= watch->deadline);
		watch->deadline = watch->kill_at = watch->idle_at = NEVER;
		watch->asked_keeper = false;
		watch->done |= !launch->keeper;
	}
	if (now >= watch->next_tick) {
		watch->next_tick = now + TICK_MS;
		watch_look_for_hits(watch);
		record_tick(&launch->record);
		watch_follow(watch, false);
	}
	if (now >= watch->boot_by)
		watch_conclude(watch,
		               &(struct message){ MESSAGE_FAILED, JAIL_NOT_MADE,
		                                  .error.text = "the VM did not boot in time" });
	if (now >= watch->next_metering)
		watch_meter_memory(watch);
	if (now >= watch->idle_at) {
		watch_put_off_release(watch);
		watch->asked_keeper = true;
		watch_order(watch, MESSAGE_EMPTY, 0);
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

static void
watch_close(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->handlers[i] == watch_on_inherited_call ||
		    watch->handlers[i] == watch_on_joiner || watch->handlers[i] == watch_on_signal)
			fd_close(&watch->fds[i].fd);
	free(watch->fds);
	free(watch->handlers);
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
	int signals = watch_catch_signals();

	if (signals < 0)
		return error_sys(err, "cannot watch for signals");
	watch_add(&watch, -1, on_daemon);
	watch_add(&watch, signals, watch_on_signal);
	if (launch->request->hold)
		watch_add(&watch, STDIN_FILENO, watch_on_stdin);
	if (launch->request->host)
		watch_add(&watch, launch->request->host, watch_on_host);
	watch_jail(&watch);
	loop(&watch);
	if (watch.failed)
		return false;
	if (!launch->keeper)
		ended->value = 0;
	watch_note_last_hits(&watch);
	if (watch.verdict.type == MESSAGE_ENDED)
		*ended = watch.verdict;
	if (!did_start(&watch, ended, err))
		return false;
	watch_tell_host(&watch, ended);
	return true;
}
