/* The kernel names the socket at a connection's other end, and /proc says who holds it. */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/json_path.h"
#include "jail/egress/egress.h"
#include "jail/jail.h"
#include "jail/kernel.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#define MAX_RUN 512

static void
copy_end(const union ip_socket *end, void *address, uint16_t *port)
{
	*port = end->v4.sin_port;
	if (end->any.sa_family == AF_INET)
		memcpy(address, &end->v4.sin_addr, sizeof(end->v4.sin_addr));
	else
		memcpy(address, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
}

/* 0 if it has closed. */
static unsigned
peer_inode(int diag, int connection)
{
	union ip_socket ours = { 0 }, theirs = { 0 };
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		      { .sdiag_protocol = IPPROTO_TCP,
		        .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	struct inet_diag_sockid *id = &request.body.id;

	if (getsockname(connection, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
	    getpeername(connection, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0)
		return 0;
	request.body.sdiag_family = (uint8_t)ours.any.sa_family;
	copy_end(&theirs, id->idiag_src, &id->idiag_sport);
	copy_end(&ours, id->idiag_dst, &id->idiag_dport);
	/* For a socket that is gone, the kernel may answer with a listener on its port. */
	if (send(diag, &request, sizeof(request), 0) != sizeof(request) ||
	    recv(diag, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply) ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
	    reply.body.id.idiag_dport != id->idiag_dport)
		return 0;
	return reply.body.idiag_inode;
}

static bool
holds_socket(int process, const char *wanted)
{
	CLEANUP(listing_close) DIR *fds = listing_open(process, "fd");
	char link[sizeof("socket:[4294967295]")];

	for (const struct dirent *entry; fds && (entry = readdir(fds));) {
		ssize_t len = isdigit((unsigned char)entry->d_name[0])
		                  ? readlinkat(dirfd(fds), entry->d_name, link, sizeof(link))
		                  : 0;

		if (len > 0 && slice_is(slice_at(link, (size_t)len), wanted))
			return true;
	}
	return false;
}

static bool
runs(int process, const struct stat *file)
{
	struct stat program;

	return fstatat(process, "exe", &program, 0) == 0 && program.st_dev == file->st_dev &&
	       program.st_ino == file->st_ino;
}

/* A process's folder in /proc; or -1, also if several programs hold the socket. */
static int
find_holder(int proc, unsigned inode)
{
	CLEANUP(listing_close) DIR *all = listing_open(proc, ".");
	autoclose int found = -1;
	struct stat program;
	char wanted[sizeof("socket:[4294967295]")];

	snprintf(wanted, sizeof(wanted), "socket:[%u]", inode);
	for (const struct dirent *entry; all && (entry = readdir(all));) {
		/* The first is the keeper. */
		if (!isdigit((unsigned char)entry->d_name[0]) || strcmp(entry->d_name, "1") == 0)
			continue;
		autoclose int process = openat(proc, entry->d_name, O_PATH | O_CLOEXEC);

		if (process < 0 || !holds_socket(process, wanted))
			continue;
		if (found >= 0 ? !runs(process, &program)
		               : fstatat(process, "exe", &program, 0) < 0)
			return -1;
		if (found < 0)
			found = take_fd(&process);
	}
	return take_fd(&found);
}

/* So that a rule may say /usr/bin/python3, which is a link. */
static void
add_aliases(json_t *names, int process, const json_t *binaries)
{
	autoclose int root = binaries ? openat(process, "root", O_PATH | O_CLOEXEC) : -1;
	struct stat file;

	for (size_t i = 0; root >= 0 && i < json_array_size(binaries); i++) {
		const char *path = json_string_value(json_array_get(binaries, i));
		autoclose int fd = path[0] == '/' ? open_in_root(root, path) : -1;

		if (fd >= 0 && !json_has_str(names, path) && fstat(fd, &file) == 0 &&
		    runs(process, &file))
			json_array_append_new(names, json_string(path));
	}
}

json_t *
program_identify(const struct jail_network *network, const struct egress_rules *rules,
                 int connection, json_t *said)
{
	json_t *names = json_array();
	unsigned inode = peer_inode(network->diag, connection);
	autoclose int process = inode ? find_holder(network->proc, inode) : -1;
	char path[PATH_MAX];
	ssize_t len = process < 0 ? -1 : readlinkat(process, "exe", path, sizeof(path));

	if (len <= 0 || (size_t)len == sizeof(path))
		return names;
	json_array_append_new(names, json_text(slice_at(path, (size_t)len)));
	len = readlinkat(process, "root" JAIL_RUN_LINK, path, MAX_RUN);
	if (len > 0)
		json_object_set_new(said, "run", json_text(slice_at(path, (size_t)len)));
	for (size_t i = 0; i < rules->count; i++)
		add_aliases(names, process, rules->items[i].binaries);
	return names;
}
