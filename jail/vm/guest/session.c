#include "jail/vm/guest/session.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "jail/channel.h"
#include "jail/jail.h"
#include "jail/kernel.h"
#include "jail/vm/guest/launcher.h"

#define CHUNK (64 << 10)
/* Enough for the largest pipe, and an end to it if a background process writes on. */
#define LAST_CHUNKS 32

struct session {
	struct job job;
	int control, input;
	int launcher;
	int terminal; /* the master, or -1 */
	int ends[3];  /* ours, of the command's pipes; or -1 */
	int theirs[3];
	struct termios modes;
};

/*
 * The host's terminal goes on editing lines, echoing and making signals, as it would without a VM.
 * EXTPROC has this one leave that out, and report each change of its modes.
 */
static bool
open_terminal(struct session *session, int *slave)
{
	session->modes = session->job.modes;
	session->modes.c_lflag |= EXTPROC;
	return openpty(&session->terminal, slave, NULL, &session->modes, &session->job.size) == 0 &&
	       fchmod(*slave, 0666) == 0 && ioctl(session->terminal, TIOCPKT, &(int){ 1 }) == 0 &&
	       fcntl(session->terminal, F_SETFL, O_NONBLOCK) == 0;
}

static bool
open_streams(struct session *session)
{
	const struct job *job = &session->job;
	autoclose int slave = -1;

	if (job->terminal >= 0 && !open_terminal(session, &slave))
		return false;
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int ends[2];

		if (job->is_terminal[fd] || (fd == STDERR_FILENO && job->one_output)) {
			session->theirs[fd] =
			    dup(job->is_terminal[fd] ? slave : session->theirs[STDOUT_FILENO]);
			continue;
		}
		if (pipe(ends) < 0)
			return false;
		session->ends[fd] = ends[fd == STDIN_FILENO];
		session->theirs[fd] = ends[fd != STDIN_FILENO];
		fcntl(session->ends[fd], F_SETFL, O_NONBLOCK);
	}
	return true;
}

static void *
relay_input(void *ctx)
{
	const struct session *session = ctx;
	int pipe = session->ends[STDIN_FILENO];

	port_copy(session->input, pipe >= 0 ? pipe : session->terminal);
	cleanup_close(&pipe);
	return NULL;
}

static void *
relay_orders(void *ctx)
{
	const struct session *session = ctx;
	autoclose int null = open("/dev/null", O_RDONLY);
	autobuf struct buf payload = { 0 };
	struct frame frame;

	while (frame_receive(session->control, &frame, &payload)) {
		if (frame.kind == FRAME_MESSAGE)
			channel_send(session->launcher, payload.data, payload.len, NULL);
		if (frame.kind == FRAME_SIZE)
			ioctl(session->terminal, TIOCSWINSZ, payload.data);
		/* Not closed, since the other thread may be about to read it. */
		if (frame.kind == FRAME_UNREAD)
			dup2(null, session->ends[frame.number]);
	}
	/* The launcher kills its command at the end of its channel. */
	_exit(0);
}

static void
relay_modes(struct session *session)
{
	if (tcgetattr(session->terminal, &session->modes) < 0)
		return;

	struct termios hosts = session->modes;

	hosts.c_lflag &= ~(tcflag_t)EXTPROC;
	frame_send(session->control, FRAME_MODES, 0, slice_at(&hosts, sizeof(hosts)));
	if (session->modes.c_lflag & EXTPROC)
		return;
	session->modes.c_lflag |= EXTPROC;
	tcsetattr(session->terminal, TCSANOW, &session->modes);
}

/* Each read starts with a status. The host's terminal adds its own return to each newline. */
static void
relay_packet(struct session *session, char *packet, size_t len)
{
	const bool *is_terminal = session->job.is_terminal;
	bool added = (session->modes.c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR);
	size_t kept = 0;

	if (packet[0] & TIOCPKT_IOCTL)
		relay_modes(session);
	for (size_t i = 1; i < len; i++)
		if (!added || packet[i] != '\r' || i + 1 == len || packet[i + 1] != '\n')
			packet[kept++] = packet[i];
	frame_send(session->control, FRAME_OUTPUT,
	           is_terminal[STDOUT_FILENO]   ? STDOUT_FILENO
	           : is_terminal[STDERR_FILENO] ? STDERR_FILENO
	                                        : STDIN_FILENO,
	           slice_at(packet, kept));
}

/* The terminal takes the place of stdin among the outputs. Returns whether it had anything. */
static bool
relay_output(struct session *session, struct pollfd *outputs, int which)
{
	char bytes[CHUNK];
	ssize_t len = read(outputs[which].fd, bytes, sizeof(bytes));

	if (len > 0 && which == STDIN_FILENO)
		relay_packet(session, bytes, (size_t)len);
	else if (len > 0)
		frame_send(session->control, FRAME_OUTPUT, (uint32_t)which,
		           slice_at(bytes, (size_t)len));
	else if (len == 0 || errno != EAGAIN)
		outputs[which].fd = -1;
	return len > 0;
}

/* All that the command has written goes out before the word of its end. */
static void
relay_message(struct session *session, struct pollfd *outputs, int *launcher)
{
	struct message message;

	if (!channel_receive(*launcher, &message, sizeof(message), NULL)) {
		*launcher = -1;
		message = (struct message){ .type = MESSAGE_ENDED, .value = SIGKILL };
	}
	for (int which = 0; which <= STDERR_FILENO; which++)
		for (int i = 0; i < LAST_CHUNKS && relay_output(session, outputs, which); i++)
			continue;
	frame_send(session->control, FRAME_MESSAGE, 0, slice_at(&message, sizeof(message)));
}

static void
relay(struct session *session)
{
	struct pollfd fds[] = {
		{ session->terminal, POLLIN },
		{ session->ends[STDOUT_FILENO], POLLIN },
		{ session->ends[STDERR_FILENO], POLLIN },
		{ session->launcher, POLLIN },
	};
	struct pollfd *launcher = &fds[COUNT(fds) - 1];

	while (fds[0].fd >= 0 || fds[1].fd >= 0 || fds[2].fd >= 0 || launcher->fd >= 0) {
		if (poll(fds, COUNT(fds), -1) <= 0)
			continue;
		for (int which = 0; which <= STDERR_FILENO; which++)
			if (fds[which].revents)
				relay_output(session, fds, which);
		if (launcher->revents)
			relay_message(session, fds, &launcher->fd);
	}
}

static bool
start_launcher(struct session *session, const char *text, int system, int view)
{
	autoclose int theirs = -1;
	pid_t child =
	    open_streams(session) && channel_open(&session->launcher, &theirs) ? fork() : -1;

	if (child == 0) {
		int kept[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, theirs, system, view };

		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			dup2(session->theirs[fd], fd);
		if (close_all_but(kept, COUNT(kept)))
			launcher_main(&session->job, text, theirs, system, view);
		_exit(JAIL_NOT_MADE);
	}
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(session->theirs[fd]);
	close(system);
	cleanup_close(&view);
	return child > 0;
}

void
session_main(int control, int input, int system, int view)
{
	int kept[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, control, input, system, view };
	struct session session = {
		.control = control, .input = input, .terminal = -1, .ends = { -1, -1, -1 }
	};
	struct job *job = &session.job;
	autobuf struct buf whole = { 0 };
	struct frame frame;
	pthread_t thread;

	if (close_all_but(kept, COUNT(kept)) && frame_receive(control, &frame, &whole) &&
	    frame_payload(slice_head(buf_slice(&whole), sizeof(*job)), job, sizeof(*job)) &&
	    start_launcher(&session, &whole.data[sizeof(*job)], system, view) &&
	    pthread_create(&thread, NULL, relay_orders, &session) == 0 &&
	    pthread_create(&thread, NULL, relay_input, &session) == 0)
		relay(&session);
	_exit(0);
}
