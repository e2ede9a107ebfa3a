/* A launcher's connection to egress.sock, over which it hands its jail's connections. */
#include <fcntl.h>
#include <netinet/tcp.h>

#include "agent/network/private.h"
#include "base/alloc.h"
#include "base/net/reserve.h"

#define MAX_LAUNCHERS 1024
#define MAX_HANDOVER 16384

struct handover {
	LIST_ENTRY(handover) link;
	struct networks *networks;
	struct ucred launcher;
	int fd;
	struct watch *watch;
};

static void
handover_close(struct handover *handover)
{
	handover->networks->handover_count--;
	LIST_REMOVE(handover, link);
	watch_stop(handover->watch);
	close(handover->fd);
	free(handover);
}

static void
take_connection(const struct handover *handover, struct slice text, int handed)
{
	autoclose int fd = handed;
	struct error ignored;
	json_auto_t *said = json_parse(text, &ignored);
	struct jail_network *network = network_find(
	    handover->networks, "jail", json_get_str(said, "jail"), handover->launcher.uid);

	if (network && network->launch->peer.pid == handover->launcher.pid &&
	    fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0)
		proxied_start(network, take_fd(&fd), said);
}

/* One message: a JSON object, with the jail's socket. A read never goes past a descriptor. */
static void
on_handover(void *ctx)
{
	struct handover *handover = ctx;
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
	ssize_t len = recvmsg(handover->fd, &message, MSG_CMSG_CLOEXEC);
	int fd;

	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	if (len > 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		take_connection(handover, slice_at(text, (size_t)len), fd);
	else if (len >= 0 || errno != EAGAIN)
		handover_close(handover);
}

void
handover_open(void *ctx, int fd)
{
	struct networks *networks = ctx;
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (networks->handover_count >= MAX_LAUNCHERS || !reserve_allows(fd, RANK_OTHER) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0 ||
	    !(config_rights(networks->env.config, peer.uid, peer.gid) & RIGHT_AGENT)) {
		close(fd);
		return;
	}
	struct handover *handover = NEW(struct handover);

	*handover = (struct handover){ .networks = networks, .launcher = peer, .fd = fd };
	handover->watch = watch_start(networks->env.loop, fd, on_handover, handover);
	LIST_INSERT_HEAD(&networks->handovers, handover, link);
	networks->handover_count++;
}

/* Nothing listens inside for a host and port that no rule has, so there is nothing to hand over. */
void
handover_refused(struct op *op)
{
	struct jail_network *network =
	    network_find(op->module, "jail", json_get_str(op->params, "jail"), op->peer.uid);
	struct admission admission = { .network = network };
	struct error err;

	if (!network || network->launch->peer.pid != op->peer.pid ||
	    !destination_parse(json_slice(json_object_get(op->params, "to")), 0,
	                       &admission.request.attempt.to)) {
		op_fail(op, error_fill(&err, REASON_BAD_REQUEST, 0,
		                       "only a jail's launcher can report a refused HOST:PORT"));
		return;
	}
	admission.request.allowance = &network->allowance;
	if (!egress_match(&admission.request))
		admission_report_refusal(&admission);
	op_done(op, NULL);
}

void
handovers_close(struct networks *networks)
{
	for (struct handover *next, *handover = LIST_FIRST(&networks->handovers); handover;
	     handover = next) {
		next = LIST_NEXT(handover, link);
		handover_close(handover);
	}
}
