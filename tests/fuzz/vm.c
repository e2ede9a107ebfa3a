/* What a VM's guest can send to the hub, and by way of its client to the launcher. */
#include <signal.h>
#include <sys/socket.h>

#include "jail/vm.h"
#include "jail/vm/mux.h"
#include "tests/fuzz/fuzz.h"

static void
check_frame(UNUSED struct mux *mux, struct frame frame, struct slice payload)
{
	assert(frame.kind > FRAME_RESET && payload.len == frame.len);
}

/* A stream gets no more than was sent, and the port's end is noticed. */
static void
fuzz_port(struct slice input)
{
	int port[2], stream[2];
	char got[1 << 16];

	signal(SIGPIPE, SIG_IGN);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, port) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, stream) < 0)
		abort();

	struct mux mux = { port[0], check_frame };

	port_write(port[1], slice_head(input, sizeof(got)));
	close(port[1]);
	mux_add(&mux, 0, stream[0], false);
	while (mux_turn(&mux, NULL, 0))
		continue;
	assert(read(stream[1], got, sizeof(got)) <= (ssize_t)input.len);
	if (mux.count > 0) {
		close(stream[0]);
		buf_free(&mux.streams[0].out);
	}
	close(stream[1]);
	close(port[0]);
	free(mux.streams);
	buf_free(&mux.in);
	buf_free(&mux.out);
}

static void
fuzz_guest_message(struct slice input)
{
	autoclose int ours = -1;
	autoclose int theirs = -1;
	char bytes[sizeof(struct message)];
	struct message message;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = input.len > 0 ? input.ptr[i % input.len] : 0;
	if (!channel_open(&ours, &theirs) || !channel_send(theirs, bytes, sizeof(bytes), NULL))
		abort();
	if (!vm_receive(ours, &message))
		return;
	assert(is_inert(slice_of(message.error.text)) && message.times >= 0 && !message.lingers);
	assert(message.type != MESSAGE_LIMIT || resource_names[message.value]);
	assert(message.type != MESSAGE_FAILED || message.value >= JAIL_NOT_MADE);
}

const struct target vm_targets[] = {
	{ "vm-port", fuzz_port },
	{ "vm-message", fuzz_guest_message },
	{ 0 },
};
