#include "jail/vm/host/client.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/file.h"
#include "jail/channel.h"
#include "jail/jail.h"
#include "jail/kernel.h"
#include "jail/vm/host/files.h"
#include "jail/vm/host/hub.h"

struct client {
	struct job job;
	int streams[SESSION_STREAMS];
};

static _Noreturn void
fail(const struct client *client, const char *what)
{
	struct error err;

	error_fill(&err, "", errno, "cannot %s", what);
	channel_fail(client->job.launcher, JAIL_NOT_MADE, &err);
}

/* A copy of a standard stream would keep its reader waiting. */
static void
leave_streams(int last)
{
	autoclose int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= last; fd++)
		dup2(null, fd);
}

/* Whether this is the new process, which has only those two descriptors and the standard ones. */
static bool
spawn(const struct client *client, int one, int other)
{
	int kept[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, one, other };
	pid_t child = fork();

	if (child < 0 || (child == 0 && !close_all_but(kept, COUNT(kept))))
		fail(client, "start a process for the VM");
	return child == 0;
}

static void
start_hub(const struct client *client)
{
	autoclose int listener = hub_listen();

	if (listener < 0)
		fail(client, "listen for the VM's commands");
	if (!spawn(client, listener, client->job.launcher))
		return;
	leave_streams(STDERR_FILENO);
	hub_main(&client->job, listener);
}

/* Takes job_fd. */
static void
attach(struct client *client, int job_fd)
{
	CLEANUP(fds_close) struct fds theirs = { 0 };

	for (size_t i = 0; i < SESSION_STREAMS; i++) {
		int ends[2];

		if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
			fail(client, "open a stream to the VM");
		client->streams[i] = ends[0];
		theirs.fd[theirs.count++] = ends[1];
	}
	theirs.fd[theirs.count++] = job_fd;
	if (lseek(job_fd, -(off_t)client->job.view_size, SEEK_END) < 0 || !hub_attach(&theirs))
		fail(client, "reach the VM");
}

/* It lasts while any process in the guest has those files, whatever becomes of this command. */
static void
start_view(struct client *client)
{
	if (client->job.view_size && spawn(client, client->streams[SESSION_VIEW], -1)) {
		leave_streams(STDERR_FILENO);
		setsid();
		files_main(client->streams[SESSION_VIEW], false);
	}
	fd_close(&client->streams[SESSION_VIEW]);
}

static void
show(const struct client *client, uint32_t fd, struct slice bytes)
{
	if (fd > STDERR_FILENO || port_write((int)fd, bytes))
		return;
	if (errno != EPIPE && !client->job.is_terminal[fd])
		fail(client, "write the command's output");
	frame_send(client->streams[SESSION_CONTROL], FRAME_UNREAD, fd, NO_SLICE);
}

/* In a process of its own, which outlasts a joined command for what that leaves running. */
static _Noreturn void
relay_output(const struct client *client)
{
	const struct job *job = &client->job;
	autobuf struct buf payload = { 0 };
	struct termios modes;
	struct frame frame;

	if (!job->is_terminal[STDIN_FILENO])
		leave_streams(STDIN_FILENO);
	while (frame_receive(client->streams[SESSION_CONTROL], &frame, &payload)) {
		if (frame.kind == FRAME_OUTPUT)
			show(client, frame.number, buf_slice(&payload));
		if (frame.kind == FRAME_MESSAGE)
			channel_send(job->launcher, payload.data, payload.len, NULL);
		if (frame.kind == FRAME_MODES &&
		    frame_payload(buf_slice(&payload), &modes, sizeof(modes)))
			tcsetattr(job->terminal, TCSADRAIN, &modes);
	}
	/* The launcher heeds only the first end that it hears of. */
	channel_tell(job->launcher, MESSAGE_ENDED, SIGKILL);
	_exit(0);
}

/* A terminal goes on after its end-of-file key, which the guest's turns back into an empty read. */
static void *
relay_input(void *ctx)
{
	const struct client *client = ctx;
	int input = client->streams[SESSION_INPUT];
	struct termios modes;

	while (port_copy(STDIN_FILENO, input) && tcgetattr(STDIN_FILENO, &modes) == 0)
		if (modes.c_lflag & ICANON)
			port_write(input, slice_at(&modes.c_cc[VEOF], 1));
		else
			poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, -1);
	shutdown(input, SHUT_WR);
	return NULL;
}

static _Noreturn void
relay_orders(const struct client *client)
{
	int control = client->streams[SESSION_CONTROL];
	struct message order;
	struct winsize size;

	while (channel_receive(client->job.launcher, &order, sizeof(order), NULL)) {
		if (order.value == SIGWINCH && ioctl(client->job.terminal, TIOCGWINSZ, &size) == 0)
			frame_send(control, FRAME_SIZE, 0, slice_at(&size, sizeof(size)));
		frame_send(control, FRAME_MESSAGE, 0, slice_at(&order, sizeof(order)));
	}
	_exit(JAIL_NOT_MADE);
}

void
client_main(int job_fd)
{
	autobuf struct buf whole = { 0 };
	struct client client;
	struct job *job = &client.job;
	struct error err;
	pthread_t reader;

	if (!fd_read_all(job_fd, SIZE_MAX / 2, &whole, &err) ||
	    !frame_payload(slice_head(buf_slice(&whole), sizeof(*job)), job, sizeof(*job)))
		_exit(JAIL_NOT_MADE);
	buf_truncate(&whole, whole.len - job->view_size);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_IGN);
	/* The guest's command gets the caller's limit, and the servers here get all there is. */
	getrlimit(RLIMIT_NOFILE, &job->files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ job->files.rlim_max, job->files.rlim_max });
	memcpy(whole.data, job, sizeof(*job));

	if (job->hold)
		leave_streams(STDERR_FILENO);
	if (!job->join)
		start_hub(&client);
	attach(&client, job_fd);
	start_view(&client);
	frame_send(client.streams[SESSION_CONTROL], FRAME_JOB, 0, buf_slice(&whole));
	if (spawn(&client, client.streams[SESSION_CONTROL], job->launcher))
		relay_output(&client);
	/* The guest's holder lasts until its stdin ends, as any does. */
	if (!job->hold && (errno = pthread_create(&reader, NULL, relay_input, &client)) != 0)
		fail(&client, "start a thread for the command's input");
	relay_orders(&client);
}
