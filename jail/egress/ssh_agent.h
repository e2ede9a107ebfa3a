/*
 * Keys that a jail can use for one SSH server each, and cannot read. For each connection to the
 * jail's agent socket, the launcher starts OpenSSH's ssh-agent outside, with the keys of the rules
 * constrained to their hosts' keys.
 */
#pragma once

#include <sys/types.h>

#include "egress/rules.h"

struct record;

/* Where an agent's socket is while its keys are added. A jail with a key may not mount it. */
#define SSH_AGENT_FOLDER "/tmp/gatelatch-ssh."
#define MAX_SSH_AGENTS 16

/* Start it zeroed. */
struct ssh_agents {
	pid_t relays[MAX_SSH_AGENTS];
};

bool ssh_keys_wanted(const struct egress_rules *rules);
/* Appends a line of known_hosts for each host and port that has a key. */
void ssh_known_hosts(const struct egress_rules *rules, struct buf *out);
/* Serves a connection from a child process, which ends with the caller and warns through record. */
void ssh_agent_serve(struct ssh_agents *agents, const struct egress_rules *rules, int connection,
                     const struct record *record);
