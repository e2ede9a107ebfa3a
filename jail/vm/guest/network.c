#include "jail/vm/guest/network.h"

#include <sys/un.h>

#include "base/alloc.h"

void
guest_network_init(struct guest_network *network, struct mux *mux)
{
	network->mux = mux;
	network->sockets = (struct jail_network){
		.proc = -1, .diag = -1, .dns = -1, .resets = -1, .ssh_agent = -1
	};
}

/* Once, since each command has this very socket mounted. */
static void
offer_ssh_agent(struct guest_network *network)
{
	static const struct sockaddr_un address = { AF_UNIX, VM_SSH_AGENT };
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		network->sockets.ssh_agent = take_fd(&fd);
}

void
guest_network_listen(struct guest_network *network, struct slice places)
{
	union ip_socket place;

	if (slice_eq(places, buf_slice(&network->places)))
		return;
	buf_truncate(&network->places, 0);
	buf_add(&network->places, places);
	jail_network_change(&network->sockets, &(struct egress_rules){ 0 });
	for (; frame_payload(slice_head(places, sizeof(place)), &place, sizeof(place));
	     places = slice_skip(places, sizeof(place)))
		if (place.any.sa_family == AF_UNIX)
			offer_ssh_agent(network);
		else
			jail_network_mirror(&network->sockets, &place);
}

/* Returns the number of the stream, which the caller may have a descriptor for. */
static uint32_t
connect_on_host(struct guest_network *network, const union ip_socket *place)
{
	mux_send(network->mux, FRAME_CONNECT, --network->last_stream,
	         slice_at(place, sizeof(*place)));
	return network->last_stream;
}

static void
take_connection(struct guest_network *network, int listener)
{
	int fd = accept(listener, NULL, NULL);
	union ip_socket place = { .v6 = { 0 } };

	if (fd < 0)
		return;
	getsockname(fd, &place.any, &(socklen_t){ sizeof(place) });
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	mux_add(network->mux, connect_on_host(network, &place), fd, false);
}

/* It is refused on the host too, where the launcher gives the reason and the daemon records it. */
static void
repeat_refused(struct guest_network *network)
{
	struct reset reset;

	while (recv(network->sockets.resets, &reset, sizeof(reset), 0) == sizeof(reset)) {
		union ip_socket place = { .v4 = {
			                      AF_INET, reset.tcp.th_sport, { reset.ip.saddr } } };

		mux_add(network->mux, connect_on_host(network, &place), -1, false);
	}
}

static void
take_query(struct guest_network *network)
{
	uint16_t slot = network->next_query++ % QUERIES_IN_FLIGHT;
	struct query *query = &network->queries[slot];
	uint16_t text[MAX_DNS_MESSAGE / sizeof(uint16_t)];
	ssize_t len = recvfrom(network->sockets.dns, text, sizeof(text), 0, &query->asker.any,
	                       &(socklen_t){ sizeof(query->asker) });

	if (len < (ssize_t)sizeof(slot))
		return;
	query->id = text[0];
	text[0] = slot;
	mux_send(network->mux, FRAME_DNS, 0, slice_at(text, (size_t)len));
}

void
guest_network_answer(struct guest_network *network, struct slice answer)
{
	autobuf struct buf text = { 0 };
	uint16_t slot;

	if (!frame_payload(slice_head(answer, sizeof(slot)), &slot, sizeof(slot)))
		return;

	const struct query *query = &network->queries[slot % QUERIES_IN_FLIGHT];

	buf_add(&text, slice_at(&query->id, sizeof(query->id)));
	buf_add(&text, slice_skip(answer, sizeof(slot)));
	sendto(network->sockets.dns, text.data, text.len, 0, &query->asker.any,
	       sizeof(query->asker.v4));
}

bool
guest_network_turn(struct guest_network *network)
{
	const struct jail_network *sockets = &network->sockets;
	size_t count = 0;
	autofree struct pollfd *fds = xcalloc(sockets->count + 3, sizeof(*fds));

	fds[count++] = (struct pollfd){ sockets->dns, POLLIN };
	fds[count++] = (struct pollfd){ sockets->resets, POLLIN };
	fds[count++] = (struct pollfd){ sockets->ssh_agent, POLLIN };
	for (size_t i = 0; i < sockets->count; i++)
		fds[count++] = (struct pollfd){ sockets->listeners[i], POLLIN };
	if (!mux_turn(network->mux, fds, count))
		return false;
	if (fds[0].revents)
		take_query(network);
	if (fds[1].revents)
		repeat_refused(network);
	for (size_t i = 2; i < count; i++)
		if (fds[i].revents)
			take_connection(network, fds[i].fd);
	return true;
}
