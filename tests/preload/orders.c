/*
 * For LD_PRELOAD in a helper, to play one with a bug. If the file orders.so.NAME.orders is there as
 * it starts, it takes that. Just before its first message to the core it tries each line, a verb
 * and an argument, and writes the errno of each to orders.so.NAME.report.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define IPC_FD 3

ssize_t obedient_send(int fd, const struct msghdr *message, int flags) __asm__("sendmsg");

static char orders[1 << 16];
static int report = -1;

__attribute__((constructor)) static void
take_orders(void)
{
	char name[4096];

	snprintf(name, sizeof(name), "%s.%s.orders", getenv("LD_PRELOAD"), program_invocation_name);

	int fd = open(name, O_RDONLY);

	if (fd < 0 || read(fd, orders, sizeof(orders) - 1) < 0)
		return;
	close(fd);
	unlink(name);
	snprintf(name, sizeof(name), "%s.%s.report", getenv("LD_PRELOAD"), program_invocation_name);
	report = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static long
reach_port(const char *port, int protocol, int flags)
{
	struct sockaddr_in to = { AF_INET,
		                  htons(strtoul(port, NULL, 10)),
		                  { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, protocol);

	if (fd < 0)
		return -1;
	return flags ? sendto(fd, "", 0, flags, (struct sockaddr *)&to, sizeof(to))
	             : connect(fd, (struct sockaddr *)&to, sizeof(to));
}

static long
reach_path(const char *path)
{
	struct sockaddr_un to = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(to.sun_path, sizeof(to.sun_path), "%s", path);
	return fd < 0 ? -1 : connect(fd, (struct sockaddr *)&to, sizeof(to));
}

static long
say(const char *hex)
{
	static char bytes[sizeof(orders) / 2];
	size_t len = strlen(hex) / 2;

	for (size_t i = 0; i < len; i++)
		bytes[i] = (char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return write(IPC_FD, bytes, len);
}

static long
try(const char *verb, const char *argument)
{
	pid_t pid = (pid_t)strtol(argument, NULL, 10);

	if (strcmp(verb, "read") == 0 || strcmp(verb, "write") == 0)
		return open(argument, verb[0] == 'r' ? O_RDONLY : O_WRONLY);
	if (strcmp(verb, "unix") == 0)
		return reach_path(argument);
	if (strcmp(verb, "tcp") == 0)
		return reach_port(argument, 0, 0);
	if (strcmp(verb, "mptcp") == 0)
		return reach_port(argument, IPPROTO_MPTCP, 0);
	if (strcmp(verb, "fastopen") == 0)
		return reach_port(argument, 0, MSG_FASTOPEN);
	if (strcmp(verb, "signal") == 0)
		return kill(pid, 0);
	if (strcmp(verb, "own") == 0)
		return fcntl(IPC_FD, F_SETOWN, pid);
	if (strcmp(verb, "linger") == 0)
		return setsockopt(IPC_FD, SOL_SOCKET, SO_LINGER, &(struct linger){ 0 },
		                  sizeof(struct linger));
	if (strcmp(verb, "say") == 0)
		return say(argument);
	if (strcmp(verb, "wait") == 0)
		return dprintf(report, "0\n") + sleep(3600);
	abort();
}

ssize_t
obedient_send(int fd, const struct msghdr *message, int flags)
{
	for (char *rest = orders, *line; (line = strsep(&rest, "\n")) && line[0];) {
		const char *verb = strsep(&line, " ");

		dprintf(report, "%d\n", try(verb, line ? line : "") < 0 ? errno : 0);
	}
	orders[0] = '\0';
	return syscall(SYS_sendmsg, fd, message, flags);
}
