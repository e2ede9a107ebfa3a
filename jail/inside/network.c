#include "jail/inside/network.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "jail/channel.h"

/* Not by way of /proc, which the command is replacing just now. */
static int
new_namespace(bool loopback)
{
	struct ifreq device = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	if (unshare(CLONE_NEWNET) < 0)
		return -1;
	autoclose int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || (loopback && ioctl(fd, SIOCSIFFLAGS, &device) < 0))
		return -1;
	return ioctl(fd, SIOCGSKNS);
}

void
network_make(int channel, bool loopback)
{
	autoclose int made = new_namespace(loopback);
	int errnum = errno;

	channel_send(channel, &errnum, sizeof(errnum), &(struct fds){ { made }, made >= 0 });
}

int
network_enter(int channel, struct error *err)
{
	CLEANUP(fds_close) struct fds fds = { 0 };
	int errnum = EPIPE;

	if (!channel_receive(channel, &errnum, sizeof(errnum), &fds) || fds.count != 1)
		errno = errnum;
	else if (setns(fds.fd[0], CLONE_NEWNET) == 0)
		return take_fd(&fds.fd[0]);
	error_sys(err, "cannot make the jail's network namespace");
	return -1;
}
