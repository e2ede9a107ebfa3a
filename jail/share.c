#include "jail/share.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MAX_NAME 64
#define OFFER_VERSION 2
/* A holder whose VM was released answers once that has booted. */
#define PATIENCE_S 300

static const char *const namespaces[] = { "user", "ipc", "pid", "net" };

/* With the namespaces' descriptors, and then one for each cgroup. */
struct offer {
	int version;
	int egress;
	int vm;
	size_t namespaces;
	int cgroup_version[CGROUP_RESOURCES]; /* 0 for none */
	struct limit limits[CGROUP_RESOURCES];
};

static socklen_t
address_of(const char *name, struct sockaddr_un *address, struct error *err)
{
	size_t len = strlen(name);

	if (len == 0 || len > MAX_NAME || strspn(name, NAME_LETTERS) != len) {
		error_fill(
		    err, REASON_USAGE, 0,
		    "a held jail's name is 1 to %d letters, digits, dots, dashes or underscores",
		    MAX_NAME);
		return 0;
	}
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	len = (size_t)snprintf(&address->sun_path[1], sizeof(address->sun_path) - 1,
	                       "gatelatch-jail/%u/%s", geteuid(), name);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + len);
}

static bool
is_our_user(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

bool
share_listen(struct share *share, const char *name, struct error *err)
{
	struct sockaddr_un address;
	socklen_t size = address_of(name, &address, err);

	if (size == 0)
		return false;
	share->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (share->listener >= 0 && bind(share->listener, (struct sockaddr *)&address, size) == 0 &&
	    listen(share->listener, SOMAXCONN) == 0)
		return true;
	if (errno == EADDRINUSE)
		return error_set(err, "a jail is already held as %s; choose another name", name);
	return error_sys(err, "cannot hold a jail as %s", name);
}

bool
share_adopt(struct share *share, pid_t keeper, struct error *err)
{
	for (size_t i = 0; i < COUNT(namespaces) - 1; i++) {
		autofree char *path = xasprintf("/proc/%d/ns/%s", keeper, namespaces[i]);
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return error_sys(err, "cannot open the jail's %s namespace", namespaces[i]);
		share_add(share, fd);
	}
	return true;
}

void
share_add(struct share *share, int fd)
{
	share->namespaces.fd[share->namespaces.count++] = fd;
}

int
share_accept(const struct share *share, const struct limits *limits)
{
	autoclose int joiner = accept4(share->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct fds fds = share->namespaces;
	struct offer offer = { OFFER_VERSION, share->egress, share->vm, fds.count };

	if (joiner < 0 || !is_our_user(joiner))
		return -1;
	for (size_t i = 0; i < CGROUP_RESOURCES; i++) {
		offer.limits[i] = limits->each[i];
		if (limits->groups[i].fd < 0)
			continue;
		offer.cgroup_version[i] = limits->groups[i].version;
		fds.fd[fds.count++] = limits->groups[i].fd;
	}
	return channel_send(joiner, &offer, sizeof(offer), &fds) ? take_fd(&joiner) : -1;
}

int
share_inherit(int joiner)
{
	CLEANUP(fds_close) struct fds fds = { 0 };
	char byte;

	if (!channel_receive(joiner, &byte, sizeof(byte), &fds) || fds.count != 1)
		return -1;
	return take_fd(&fds.fd[0]);
}

static bool
take_offer(struct share *share, struct limits *limits)
{
	CLEANUP(fds_close) struct fds fds = { 0 };
	struct offer offer;
	size_t next = 0;

	if (!channel_receive(share->holder, &offer, sizeof(offer), &fds) ||
	    offer.version != OFFER_VERSION || fds.count < offer.namespaces)
		return false;
	share->egress = offer.egress;
	share->vm = offer.vm;
	while (next < offer.namespaces)
		share_add(share, take_fd(&fds.fd[next++]));
	for (enum resource resource = 0; resource < CGROUP_RESOURCES; resource++) {
		struct cgroup group = { .fd = -1, .version = offer.cgroup_version[resource] };

		if (group.version != 0 && next == fds.count)
			return false;
		if (group.version != 0)
			group.fd = take_fd(&fds.fd[next++]);
		limits_inherit(limits, resource, offer.limits[resource], group);
	}
	return true;
}

bool
share_join(struct share *share, const char *name, struct limits *limits, struct error *err)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };
	struct sockaddr_un address;
	socklen_t size = address_of(name, &address, err);

	if (size == 0)
		return false;
	share->holder = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (share->holder < 0 || connect(share->holder, (struct sockaddr *)&address, size) < 0 ||
	    !is_our_user(share->holder))
		return error_set(
		    err, "you hold no jail named %s; start one with `gatelatch jail hold %s`", name,
		    name);
	if (setsockopt(share->holder, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    !take_offer(share, limits))
		return error_set(err,
		                 "the jail held as %s has ended, or is another version's; hold it "
		                 "again",
		                 name);
	return true;
}

bool
share_enter(const struct share *share, struct error *err)
{
	for (size_t i = 0; i < share->namespaces.count; i++)
		if (setns(share->namespaces.fd[i], 0) < 0)
			return error_sys(err, "cannot join the held jail's %s namespace",
			                 namespaces[i]);
	return true;
}

void
share_bequeath(const struct share *share, int calls, bool waits)
{
	char byte;

	if (share->holder >= 0 && calls >= 0 &&
	    channel_send(share->holder, "", 1, &(struct fds){ { calls }, 1 }) && waits)
		recv(share->holder, &byte, 1, 0);
}

void
share_close(struct share *share)
{
	fd_close(&share->listener);
	fd_close(&share->holder);
	fds_close(&share->namespaces);
}
