/* A held jail: the commands that join it, and its release while it is idle. */
#include <stdio.h>

#include "base/clock.h"
#include "jail/watch/private.h"

void
watch_put_off_release(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	bool may = launch->request->hold && launch->idle > 0 && watch->joiners == 0 &&
	           launch->keeper && watch->boot_by == NEVER;

	watch->idle_at = may ? clock_steady() + launch->idle : NEVER;
	watch->asked_keeper = false;
}

void
watch_release(struct watch *watch)
{
	if (!watch->asked_keeper || watch->kill_at != NEVER)
		return;
	launch_release(watch->launch);
	watch_forget(watch, watch_on_keeper);
	watch_forget(watch, watch_on_guest);
	watch_forget(watch, watch_on_call);
	watch_forget(watch, watch_on_ssh_agent);
	watch_network(watch);
	watch->next_metering = watch->idle_at = NEVER;
}

bool
watch_on_joiner(struct watch *watch, int fd, UNUSED int events)
{
	int calls = share_inherit(fd);

	if (calls >= 0)
		watch_add(watch, calls, watch_on_inherited_call);
	/* A joiner whose command failed waits for the close, so as to hear the reason. */
	jail_network_report_resets(&watch->launch->network);
	close(fd);
	watch->joiners--;
	watch_put_off_release(watch);
	return false;
}

/* A released jail does not watch its policy, so that is read first. */
static void
restore(struct watch *watch)
{
	watch_follow(watch, true);
	if (watch->done)
		return;
	watch->done = watch->failed = !launch_restore(watch->launch, watch->err);
	if (!watch->failed)
		watch_jail(watch);
}

bool
watch_on_listener(struct watch *watch, UNUSED int fd, UNUSED int events)
{
	/* The joiner waits until the jail has begun again. */
	if (!watch->launch->keeper) {
		watch_forget(watch, watch_on_listener);
		restore(watch);
		return true;
	}

	int joiner = share_accept(&watch->launch->share, &watch->launch->limits);

	if (joiner >= 0) {
		watch_add(watch, joiner, watch_on_joiner);
		watch->joiners++;
		watch_put_off_release(watch);
	}
	return true;
}

bool
watch_on_stdin(struct watch *watch, int fd, UNUSED int events)
{
	char ignored[256];
	ssize_t len = read(fd, ignored, sizeof(ignored));

	/* For a caller who has changed the policy, and must not start a command before it holds. */
	if (len > 0 && watch_follow(watch, true))
		dprintf(STDOUT_FILENO, "%s\n", watch->follow_failed ? "failed" : "ready");
	if (len > 0 || (len < 0 && errno == EAGAIN))
		return true;
	watch_end_jail(watch);
	return false;
}
