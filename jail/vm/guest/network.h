/*
 * The guest has no network device. It has a socket for each that the launcher has in the host's
 * jail, and the hub makes each connection again there.
 */
#pragma once

#include "jail/egress/egress.h"
#include "jail/vm/mux.h"

#define QUERIES_IN_FLIGHT 256

struct guest_network {
	struct mux *mux;
	struct jail_network sockets;
	struct buf places; /* those that it has sockets for */
	uint32_t last_stream;
	/* On its way to the host, a query's id is its place here. */
	struct query {
		union ip_socket asker;
		uint16_t id;
	} queries[QUERIES_IN_FLIGHT];
	uint16_t next_query;
};

void guest_network_init(struct guest_network *network, struct mux *mux);
/* For FRAME_PLACES and FRAME_DNS. */
void guest_network_listen(struct guest_network *network, struct slice places);
void guest_network_answer(struct guest_network *network, struct slice answer);
/* mux_turn, with these sockets too. */
MUST_USE bool guest_network_turn(struct guest_network *network);
