#include "jail/guarded/writer.h"

#include <poll.h>

#include "jail/channel.h"
#include "jail/guarded/change.h"

bool
writer_prepare(struct writer *writer, struct sources *sources, int *theirs, struct error *err)
{
	writer->sources = sources;
	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = &sources->items[i];

		if (!source->guard)
			continue;
		int tree = source_tree(source, err);

		if (tree < 0)
			return false;
		close(source->fd);
		source->fd = tree;
		source->is_tree = true;
	}
	writer->proc = open("/proc", O_PATH | O_CLOEXEC);
	return (writer->proc >= 0 && channel_open(&writer->channel, theirs)) ||
	       error_sys(err, "cannot prepare the guarded mount");
}

bool
writer_hand_over(int channel, int listener)
{
	return channel_send(channel, "", 1, &(struct fds){ { listener }, 1 });
}

bool
writer_start(struct writer *writer, bool is_init)
{
	CLEANUP(fds_close) struct fds fds = { 0 };
	autoclose int hosts = take_fd(&writer->proc);
	char byte;

	if (!channel_receive(writer->channel, &byte, sizeof(byte), &fds) || fds.count != 1)
		return true;
	writer->listener = take_fd(&fds.fd[0]);
	listener_hurry(writer->listener);
	/* The command's pivot has made the jail's root ours too. */
	return (is_init ? chdir("/proc") : fchdir(hosts)) == 0;
}

static void
pass_on_blocked(const struct writer *writer, const struct held_call *call)
{
	if (!channel_send(writer->channel, call, sizeof(*call),
	                  &(struct fds){ { writer->listener }, 1 }))
		syscall_refuse(writer->listener, call);
}

int
writer_take_blocked(int channel, struct held_call *call)
{
	CLEANUP(fds_close) struct fds fds = { 0 };

	if (!channel_receive(channel, call, sizeof(*call), &fds) || fds.count != 1)
		return -1;
	return take_fd(&fds.fd[0]);
}

static void
answer(const struct writer *writer, const struct held_call *call)
{
	struct change_request request = { writer->sources, write_call(call->name), call,
		                          writer->listener, writer->warden };

	if (!request.kind || !change_read_how(&request) ||
	    (change_argument(&request, 'm', 0) & (S_ISUID | S_ISGID))) {
		pass_on_blocked(writer, call);
		return;
	}
	int result = change_make(&request);

	if (result == CHANGE_NOT_OURS)
		call_continue(writer->listener, call);
	else if (result >= 0 && request.kind->change == CHANGE_OPEN)
		call_return_file(writer->listener, call, result,
		                 change_flags(&request) & O_CLOEXEC);
	else
		call_return(writer->listener, call, result < 0 ? -errno : 0);
}

void
writer_serve(struct writer *writer, int events)
{
	struct held_call call;

	if (events & POLLHUP)
		fd_close(&writer->listener);
	else if ((events & POLLIN) && call_take(writer->listener, &call))
		answer(writer, &call);
}
