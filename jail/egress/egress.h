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
#include "jail/record.h"
#include "jail/share.h"

/* In a jail that has a way out. */
#define RESOLVER_FILE "/etc/resolv.conf"
#define TRUST_FOLDER "/etc/gatelatch"
#define CA_FILE TRUST_FOLDER "/ca.pem"
#define BUNDLE_FILE TRUST_FOLDER "/bundle.pem"
#define SSH_FOLDER "/etc/ssh"
#define SSH_KNOWN_HOSTS SSH_FOLDER "/ssh_known_hosts"
#define SSH_AGENT_SOCKET SSH_FOLDER "/agent"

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

struct jail_network {
	/* Borrowed from the launch. */
	const struct jail_request *request;
	struct record *record;
	const struct share *share;
	const struct egress_rules *rules; /* the request's, until they change */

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

struct jail_network jail_network_init(const struct jail_request *request, struct record *record,
                                      const struct share *share);

/* In the launcher, before the launch is sent: mints the token of --role. */
MUST_USE bool jail_network_prepare(struct jail_network *network, struct error *err);
/* Whether the jail has a way out, so that it cannot be built before the daemon has answered. */
bool jail_network_wanted(const struct jail_network *network);
/* Takes fd. */
void jail_network_keep(struct jail_network *network, enum egress_fd kind, int fd);
/* Hands over a listener's next connection. */
void jail_network_accept(struct jail_network *network, int listener);
void jail_network_accept_ssh_agent(struct jail_network *network);
/* Answers the next query on network.dns. */
void jail_network_answer(struct jail_network *network);
/* Reports the connections on network.resets to the daemon, for a reason and a record each. */
void jail_network_report_resets(struct jail_network *network);
/* Adds a rule for each store that the policy names, unless it has its own. */
MUST_USE bool jail_add_storage_rules(const struct jail_request *request, struct jail_policy *policy,
                                     struct error *err);
/* Borrows new rules, and closes the sockets of the old ones. */
void jail_network_change(struct jail_network *network, const struct egress_rules *rules);
/* Closes all that leads into the jail's namespaces. */
void jail_network_leave(struct jail_network *network);
void jail_network_close(struct jail_network *network);

/* Takes fd, and sends it to the launcher. */
bool jail_network_hand_out(int channel, enum egress_fd kind, int fd);

/* In a process with capabilities in the jail's network. The sockets go out on channel. */
MUST_USE bool jail_network_open_sockets(struct jail_network *network, int channel,
                                        struct error *err);

/* In a VM's guest: listens where the launcher does on the host, as far as it can. */
void jail_network_mirror(struct jail_network *network, const union ip_socket *place);

/* In the command. Each does nothing unless the daemon has offered a way out. */
MUST_USE bool jail_network_write_files(const struct jail_network *network, int channel, int root,
                                       const struct landlock *rules, struct error *err);
MUST_USE bool jail_network_listen(struct jail_network *network, int channel, struct error *err);
MUST_USE bool jail_network_set_environment(const struct jail_network *network);

/*
 * A new array with the path of the program at the other end of a connection, and then each path in
 * the rules that leads to the same file. Empty unless exactly one program holds that end. If that
 * is part of a joined command, this gives said its `run`.
 */
MUST_USE json_t *program_identify(const struct jail_network *network,
                                  const struct egress_rules *rules, int connection, json_t *said);
