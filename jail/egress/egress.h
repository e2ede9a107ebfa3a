/*
 * The launcher's part in a jail's network. It listens inside the jail's namespace, finds out which
 * program has connected, and hands the connection to the daemon. It never reads from one.
 */
#pragma once

#include <linux/ip.h>
#include <netinet/tcp.h>

#include "base/landlock.h"
#include "base/rpc.h"
#include "jail/egress/names.h"
#include "jail/egress/ssh_agent.h"

struct launch;

/* What the command sends out, one a message, as the value of MESSAGE_EGRESS. */
enum egress_fd {
	EGRESS_LISTENER,
	EGRESS_PROC, /* the jail's /proc */
	EGRESS_DIAG, /* a sock_diag socket of its network namespace */
	EGRESS_DNS,
	EGRESS_RESETS, /* a raw socket, from which each read is a struct reset */
	EGRESS_SSH_AGENT,
	EGRESS_FD_KINDS,
};

struct reset {
	struct iphdr ip;
	struct tcphdr tcp;
};

struct doorway {
	int *listeners;
	size_t count;
	int proc;
	int diag;
	int dns;
	int resets;
	int ssh_agent;
	struct names names;
	struct ssh_agents ssh_agents;
	char *socket;      /* the daemon's */
	struct rpc daemon; /* a connection to it, kept for the next handover */
};

#define DOORWAY_NONE                        \
	((struct doorway){ .proc = -1,      \
	                   .diag = -1,      \
	                   .dns = -1,       \
	                   .resets = -1,    \
	                   .ssh_agent = -1, \
	                   .daemon = RPC_CLOSED })

/* In the launcher, before the launch is sent: mints the token of --role. */
MUST_USE bool doorway_prepare(struct launch *launch, struct error *err);
/* Whether the jail has a way out, so that it cannot be built before the daemon has answered. */
bool doorway_wanted(const struct launch *launch);
/* Takes fd. */
void doorway_keep(struct doorway *doorway, enum egress_fd kind, int fd);
/* Hands over a listener's next connection. */
void doorway_accept(struct launch *launch, int listener);
void doorway_accept_ssh_agent(struct launch *launch);
/* Answers the next query on doorway.dns. */
void doorway_answer(struct launch *launch);
/* Tells the daemon of the connections on doorway.resets, so that each gets a reason and a record.
 */
void doorway_report_resets(struct launch *launch);
void doorway_close(struct doorway *doorway);

/* Takes fd, and sends it to the launcher. */
bool doorway_hand_out(int channel, enum egress_fd kind, int fd);

/* In the command. Each does nothing unless the daemon has offered a way out. */
MUST_USE bool doorway_write_files(const struct launch *launch, int root,
                                  const struct landlock *rules, struct error *err);
MUST_USE bool doorway_listen(struct launch *launch, struct error *err);
MUST_USE bool doorway_set_environment(const struct launch *launch);

/*
 * A new array with the path of the program at the other end of a connection, and then each path in
 * the rules that leads to the same file. Empty unless exactly one program holds that end.
 */
MUST_USE json_t *program_identify(const struct doorway *doorway, const struct egress_rules *rules,
                                  int connection);
