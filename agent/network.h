/*
 * A jail's way out. Its launcher accepts each connection inside the jail's network namespace, and
 * hands it to the daemon with the calling program's name. docs/egress.md is the manual.
 */
#pragma once

#include "control/op.h"
#include "daemon/daemon.h"

extern const struct service networks_service;

/* One jail's rules, CA, caps and approvals. */
struct jail_network;

/*
 * From the params of a jail.launch, which must stay open until network_close. The jail's records
 * have the members who, and count against subject. *out stays NULL for a jail without network.
 */
MUST_USE bool network_open(struct op *launch, const char *subject, struct slice who,
                           struct jail_network **out, struct error *err);
/* Adds the member "egress", with all that the launcher puts in the jail. Each takes NULL. */
void network_offer(const struct jail_network *network, struct buf *out);
void network_close(struct jail_network *network);

/* Appends {name, running, allow} for each running jail that has rules. */
void networks_describe(const struct networks *networks, json_t *jails);

/* The op egress.fetch. */
void network_ask_fetch(struct op *op);
