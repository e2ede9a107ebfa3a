/* A launcher's connection to egress.sock, over which it hands its jail's connections. */
#include <fcntl.h>
#include <netinet/tcp.h>

#include "base/alloc.h"
#include "base/net/reserve.h"
#include "gateway/egress/conn.h"

#define MAX_DOORS 1024
#define MAX_HANDOVER 16384

struct door {
	LIST_ENTRY(door) link;
	struct egress *egress;
	struct ucred launcher;
	int fd;
	struct watch *watch;
};

static void
door_close(struct door *door)
{
	door->egress->door_count--;
	LIST_REMOVE(door, link);
	watch_stop(door->watch);
	close(door->fd);
	free(door);
}

static void
take_connection(const struct door *door, struct slice text, int handed)
{
	autoclose int fd = handed;
	struct error ignored;
	json_auto_t *said = json_parse(text, &ignored);
	struct outlet *outlet =
	    outlet_find(door->egress, "jail", json_get_str(said, "jail"), door->launcher.uid);

	if (outlet && outlet->launch->peer.pid == door->launcher.pid &&
	    fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0)
		conn_start(outlet, take_fd(&fd), json_object_get(said, "programs"));
}

/* One message: a JSON object, with the jail's socket. A read never goes past a descriptor. */
static void
on_handover(void *ctx)
{
	struct door *door = ctx;
	char text[MAX_HANDOVER];
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	struct iovec part = { text, sizeof(text) };
	struct msghdr message = { .msg_iov = &part,
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t len = recvmsg(door->fd, &message, MSG_CMSG_CLOEXEC);
	int fd;

	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	if (len > 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		take_connection(door, slice_at(text, (size_t)len), fd);
	else if (len >= 0 || errno != EAGAIN)
		door_close(door);
}

void
door_open(void *ctx, int fd)
{
	struct egress *egress = ctx;
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (egress->door_count >= MAX_DOORS || !reserve_allows(fd, RANK_OTHER) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0 ||
	    !(config_rights(egress->daemon->config, peer.uid, peer.gid) & RIGHT_AGENT)) {
		close(fd);
		return;
	}
	struct door *door = NEW(struct door);

	*door = (struct door){ .egress = egress, .launcher = peer, .fd = fd };
	door->watch = watch_start(egress->daemon->loop, fd, on_handover, door);
	LIST_INSERT_HEAD(&egress->doors, door, link);
	egress->door_count++;
}

void
doors_close(struct egress *egress)
{
	for (struct door *next, *door = LIST_FIRST(&egress->doors); door; door = next) {
		next = LIST_NEXT(door, link);
		door_close(door);
	}
}
