/* What the launchers of a VM's host and of its guest say to each other. */
#include <signal.h>

#include "jail/watch/private.h"

void
watch_tell_host(const struct watch *watch, const struct message *message)
{
	if (watch->launch->request->host)
		channel_send(watch->launch->request->host, message, sizeof(*message), NULL);
}

void
watch_conclude(struct watch *watch, const struct message *end)
{
	if (watch->verdict.type)
		return;
	watch->verdict = *end;
	if (end->type == MESSAGE_FAILED && end->value == JAIL_NOT_MADE && watch->boot_by == NEVER) {
		record_warn(&watch->launch->record, end->error.text);
		watch->verdict = (struct message){ MESSAGE_ENDED, SIGKILL };
	}
	watch->asked_keeper = false;
	watch_order(watch, MESSAGE_SIGNAL, SIGKILL);
}

bool
watch_on_guest(struct watch *watch, int fd, UNUSED int events)
{
	struct message said;

	if (!vm_receive(fd, &said))
		return false;
	if (said.type == MESSAGE_READY && watch->boot_by != NEVER)
		watch_begin(watch);
	if (said.type == MESSAGE_BLOCKED)
		watch_blocked(watch, said.error.text);
	if (said.type == MESSAGE_LIMIT)
		watch_hit(watch, (enum resource)said.value, said.times);
	if (said.type == MESSAGE_STOPPED && watch->suspending)
		channel_tell(watch->launch->control, MESSAGE_SIGNAL_ALL, SIGSTOP);
	if (said.type == MESSAGE_ENDED || said.type == MESSAGE_FAILED)
		watch_conclude(watch, &said);
	if (said.type == MESSAGE_EMPTY)
		watch_release(watch);
	return true;
}

bool
watch_on_host(struct watch *watch, int fd, UNUSED int events)
{
	struct message said;
	bool heard = channel_receive(fd, &said, sizeof(said), NULL);

	watch_order(watch, heard ? said.type : MESSAGE_SIGNAL_ALL, heard ? said.value : SIGKILL);
	return heard;
}
