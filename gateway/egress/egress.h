/*
 * A jail's way out. Its launcher accepts each connection inside the jail's network namespace, and
 * hands it to the daemon with the calling program's name. docs/egress.md is the manual.
 */
#pragma once

#include "gateway/control/op.h"
#include "gateway/daemon.h"

extern const struct service egress_service;

/* One jail's rules, CA, caps and approvals. These functions run on the event loop. */
struct outlet;

/*
 * From the params of a jail.launch, which must stay open until outlet_close. The jail's records
 * have the members who, and count against subject. *out stays NULL for a jail without network.
 */
MUST_USE bool outlet_open(struct op *launch, const char *subject, struct slice who,
                          struct outlet **out, struct error *err);
/* Adds the member "egress", with all that the launcher puts in the jail. Each takes NULL. */
void outlet_offer(const struct outlet *outlet, struct buf *out);
void outlet_close(struct outlet *outlet);

/* Appends {name, running, allow} for each running jail that has rules. */
void egress_describe(const struct egress *egress, json_t *jails);

/* The op egress.fetch. */
void egress_ask_fetch(struct op *op);
