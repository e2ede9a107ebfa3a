/*
 * A jail's way out. Its launcher accepts each connection inside the jail's network namespace, and
 * hands it to the daemon with the calling program's name. docs/reference/egress.md is the manual.
 */
#pragma once

#include "control/op.h"
#include "privsep/helper.h"

struct networks;

/* Copied; what it points to must outlive the networks. */
struct networks_env {
	struct loop *loop;
	struct helpers *helpers;
	struct config *config; /* whose credentials they keep up to date */
	const struct policy *policy;
	struct store *store;
	struct redactor *redactor;
	struct tokens *tokens;
	struct throttle *throttle;
	struct approvals *approvals;
	uint16_t listener_port;
	const bool *stopping; /* whether the daemon is */
};

/* Their module is a struct networks. */
extern const struct op_type networks_ops[];

/* Starts the egress proxy. */
MUST_USE struct networks *networks_open(const struct networks_env *env, struct error *err);
/* Reads the credentials again, if gatelatch.yaml has changed. */
void networks_refresh(struct networks *networks);
/* Has the proxy cut the connections that may not go on. */
void networks_tick(struct networks *networks);
/* Looks a company's proxy up again, which may block. */
void networks_reload(struct networks *networks);
/* Turns the loop for a moment, so that each connection gets its record. */
void networks_stop(struct networks *networks);
void networks_close(struct networks *networks);

/* One jail's rules, CA, caps and approvals. */
struct jail_network;

/*
 * From the params of a jail.launch, which must stay open until network_close. The jail's records
 * have the members who, and count against subject. *out stays NULL for a jail without network.
 */
MUST_USE bool network_open(struct networks *networks, struct op *launch, const char *subject,
                           struct slice who, struct jail_network **out, struct error *err);
/*
 * The same for a running jail, whose rules become allow, which is NULL for none. Its approvals and
 * its CA stay, and its connections are cut. On failure nothing changes.
 */
MUST_USE bool network_change(struct networks *networks, struct op *launch, json_t *allow,
                             const char *subject, struct slice who, struct jail_network **network,
                             struct error *err);
/* Adds the member "egress", with all that the launcher puts in the jail. Each takes NULL. */
void network_offer(const struct jail_network *network, struct buf *out);
/* Borrowed; NULL for a jail without a role. */
struct token *network_token(const struct jail_network *network);
void network_close(struct jail_network *network);

/* Appends {name, running, allow} for each running jail that has rules. */
void networks_describe(const struct networks *networks, json_t *jails);
