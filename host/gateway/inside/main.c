/*
 * gatelatch-inside: what the gateway's jail has in the launcher's place. It asks `gateway run` for
 * each launch, and as the jail's first command it connects the daemon to the gateway. It has no
 * rights that the gateway lacks. See ../wire.h.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/rpc.h"
#include "base/thread.h"
#include "host/gateway/wire.h"
#include "jail/channel.h"
#include "jail/jail.h"

struct flow {
	int from;
	int to;
};

static void *
copy(void *ctx)
{
	const struct flow *flow = ctx;
	char bytes[65536];
	struct error ignored;
	ssize_t len;

	while ((len = read(flow->from, bytes, sizeof(bytes))) > 0 &&
	       fd_write_all(flow->to, slice_at(bytes, (size_t)len), &ignored))
		continue;
	/* After a failed write, what the other side sent before may still be on its way. */
	shutdown(len > 0 ? flow->from : flow->to, len > 0 ? SHUT_RD : SHUT_WR);
	return NULL;
}

static void *
join(void *ctx)
{
	autofree struct flow *in = ctx;
	struct flow out = { in->to, in->from };
	pthread_t thread;
	struct error ignored;

	if (thread_start(&thread, "relay", copy, in, &ignored)) {
		copy(&out);
		pthread_join(thread, NULL);
	}
	close(in->from);
	close(in->to);
	return NULL;
}

static bool
connect_gateway(struct fds *daemon, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	autoclose int gateway = socket(AF_INET, SOCK_STREAM, 0);
	autofree struct flow *flow = NEW(struct flow);
	pthread_t thread;
	struct error ignored;

	*flow = (struct flow){ daemon->fd[0], gateway };
	if (connect(gateway, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    setsockopt(gateway, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0 ||
	    fcntl(flow->from, F_SETFL, 0) < 0 ||
	    !thread_start(&thread, "relay", join, flow, &ignored))
		return false;
	pthread_detach(thread);
	flow = NULL;
	gateway = daemon->fd[0] = -1;
	return true;
}

static _Noreturn void
relay(uint16_t port)
{
	struct fds daemon;
	bool told = false;
	uint16_t asked;

	setsid();
	signal(SIGPIPE, SIG_IGN);
	while (channel_receive(STDIN_FILENO, &asked, sizeof(asked), &daemon)) {
		if (daemon.count == 1 && connect_gateway(&daemon, asked ?: port) && !told)
			told = channel_send(STDIN_FILENO, "", 1, NULL);
		fds_close(&daemon);
	}
	_exit(0);
}

/* The gateway keeps this process, and so gets the signals and gives the status. */
static int
start_gateway(const char *port, char **command)
{
	pid_t child = fork();

	if (child == 0 && fork() == 0)
		relay((uint16_t)strtoul(port, NULL, 10));
	if (child == 0)
		_exit(0);
	if (child > 0 && waitpid(child, NULL, 0) == child &&
	    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0)
		execv(command[0], command);
	fprintf(stderr, "gatelatch: cannot run %s in the jail: %s\n", command[0], strerror(errno));
	return JAIL_CANNOT_EXEC;
}

static bool
ask(struct rpc *outside, char **argv, struct error *err)
{
	const struct fds streams = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3 };
	json_auto_t *words = json_array();

	for (size_t i = 0; argv[i]; i++)
		json_array_append_new(words, json_text(slice_of(argv[i])));
	/* A space may come before JSON, and carries the streams. */
	return rpc_open(outside, REQUESTS_SOCKET, err) &&
	       (channel_send(outside->fd, " ", 1, &streams) ||
	        error_sys(err, "cannot ask for a jail")) &&
	       rpc_send(outside, LAUNCH_OP,
	                json_pack("{sO ss*}", "words", words, "policy", getenv(POLICY_VARIABLE)),
	                err);
}

static int
launch(char **argv)
{
	CLEANUP(rpc_close) struct rpc outside = RPC_CLOSED;
	struct signalfd_siginfo info;
	unsigned char byte;
	struct error err;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (!ask(&outside, argv, &err)) {
		fprintf(stderr, "gatelatch: %s\n", err.text);
		return JAIL_NOT_MADE;
	}
	struct pollfd ends[] = { { outside.fd, POLLIN }, { signalfd(-1, &all, 0), POLLIN } };

	while (poll(ends, COUNT(ends), -1) > 0 && !ends[0].revents &&
	       read(ends[1].fd, &info, sizeof(info)) > 0)
		send(outside.fd, &(unsigned char){ (unsigned char)info.ssi_signo }, 1,
		     MSG_NOSIGNAL);
	return read(outside.fd, &byte, 1) == 1 ? byte : JAIL_NOT_MADE;
}

int
main(int argc, char **argv)
{
	bool first = argc > 3 && strcmp(argv[1], RELAY_VERB) == 0;

	/* Not exit, at which a sanitizer's leak check needs ptrace, and no jail has that. */
	_exit(first ? start_gateway(argv[2], &argv[3]) : launch(&argv[1]));
}
