/* The jail's sockets, which change with its policy's rules. */
#include "jail/follow.h"
#include "jail/watch/private.h"

static bool
on_connection(struct watch *watch, int fd, UNUSED int events)
{
	jail_network_accept(&watch->launch->network, fd);
	return true;
}

bool
watch_on_ssh_agent(struct watch *watch, UNUSED int fd, UNUSED int events)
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

void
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

bool
watch_follow(struct watch *watch, bool asked)
{
	struct error err;

	if (!watch->launch->request->reload || watch->kill_at != NEVER)
		return false;

	int64_t idle = watch->launch->idle;
	enum following result = follow_policy(watch->launch, asked, &err);

	if (watch->launch->idle != idle)
		watch_put_off_release(watch);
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
		watch_end_jail(watch);
	return result != FOLLOW_ENDS;
}
