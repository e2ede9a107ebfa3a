/* What the core keeps about jails' networks. Private to this folder. */
#pragma once

#include <sys/stat.h>

#include "agent/network.h"
#include "approvals/approvals.h"
#include "base/clock.h"
#include "base/say.h"
#include "base/seal.h"
#include "config/parent_proxy.h"
#include "egress/ca.h"
#include "egress/request.h"
#include "privsep/helper.h"

enum {
	PARENT_FOR_HTTP,
	PARENT_FOR_TUNNELS,
	PARENT_KINDS
};

struct parent {
	struct parent_proxy proxy;
	bool resolved;
	struct ip ip;
};

struct networks {
	struct networks_env env;
	LIST_HEAD(, jail_network) all;
	LIST_HEAD(, admission) waiting; /* for a person */
	struct seal_key seal_key;
	struct parent parents[PARENT_KINDS];
	struct stat config_seen;
	struct error config_fault; /* its text is empty if the credentials are the file's */

	char *path; /* of the socket for handovers */
	struct acceptor *acceptor;
	LIST_HEAD(, handover) handovers;
	size_t handover_count;

	struct helper *proxy;
	int64_t proxy_runs; /* how many processes it has been */
	LIST_HEAD(, proxied) proxied;
	size_t proxied_count;
	int64_t last_id;
};

/* Counted. */
struct jail_network {
	LIST_ENTRY(jail_network) link;
	struct networks *networks;
	unsigned holds;
	struct op *launch;           /* NULL once the jail has ended */
	struct jail_network *holder; /* held, for a joined command, which has no rules of its own */
	char *subject;
	struct buf who;

	struct egress_allowance allowance;
	int counts_fd;           /* of the allowance, or -1 */
	struct bucket *requests; /* by rule */
	struct ca *ca;           /* NULL if no rule inspects */
	struct token *token;     /* held, for a jail with a role */

	int64_t id;       /* by which the proxy knows it... */
	int64_t told_run; /* ...if this is the proxy's current run */
	LIST_HEAD(, permit) permits;
	struct destination *lent; /* the gateway's: where its agents' last fetches went; or NULL */
	size_t lent_count;
	size_t proxied_count;
	struct bucket refusals, polls;
	int64_t unlisted; /* refusals only counted, since the last that was recorded */
};

/* network.c */
struct jail_network *network_hold(struct jail_network *network);
void network_release(struct jail_network *network);
/* The running jail whose launch has this value for key, and came from that user. Or NULL. */
struct jail_network *network_find(const struct networks *networks, const char *key,
                                  const char *value, uid_t uid);
/* Shows a refusal to the launchers of the jail's commands. */
void network_tell(const struct jail_network *network, const char *message);

/* One attempt, from its rule to its record. */
struct admission {
	struct egress_request request;
	struct jail_network *network;
	const char *event;                   /* of its record, if it is admitted */
	const struct credential *credential; /* that is added to it, or NULL */
	bool plain_read;                     /* it need not wait for its record */
	bool never_asks;                     /* under a hold, it needs an earlier approval */
	bool by_gateway;                     /* it is a fetch, and none of the jail's commands' */
	const char *session;                 /* that a fetch is for; or NULL */
	const char *run; /* the turn that made it, if its jail is shared by many; or NULL */
	void (*answered)(struct admission *admission);

	char approval[APPROVAL_ID_SIZE];
	struct permit *permit; /* that it waits for */
	LIST_ENTRY(admission) link;
	struct timer patience;
};

/*
 * admit.c: the checks that follow a matching rule, and the record. Calls answered once, now or
 * later: for all but a plain read, only when that record is durable.
 */
void admission_start(struct admission *admission);
/* Answers at once one that waits for a person. */
void admission_hurry(struct admission *admission);
/* Refuses it in a lockdown, or once its jail or its token has ended. */
MUST_USE bool admission_is_open(struct admission *admission);
/* Refuses it if its jail's user or agent may not use its credential. */
MUST_USE bool admission_may_use_credential(struct admission *admission);
void permits_move(struct jail_network *from, struct jail_network *to);
/* Lets a jailed gateway past its own hold, to make a fetch that its agent was just allowed. */
void admission_lend(const struct admission *admission);
void permits_free(struct jail_network *network);

/* readers.c: appends the untrusted source that a session behind it has read, if there is one. */
void readers_source(const struct admission *admission, struct buf *out);
/* Notes that they read what a command gets. True if that was new to one of them. */
bool readers_note(const struct admission *admission);

/* record.c: quota_append of kind "egress". */
bool network_append(const struct jail_network *network, const struct buf *members);
/* Starts a record of kind "egress". */
void admission_emit(const struct admission *admission, struct buf *out, const char *event);
/* False if the jail's refusals come too fast for anyone to be told of each. */
bool admission_record_refusal(const struct admission *admission);
/* The same, and tells the jail's commands. */
void admission_report_refusal(const struct admission *admission);
void network_record_unlisted(struct jail_network *network);

/* credentials.c */
void credentials_follow(struct networks *networks);
/* To end a message that asks for an entry in gatelatch.yaml, which a bad edit may have kept out. */
const char *config_fault_hint(const struct networks *networks);
/* Refuses rules that name a credential which there is not. */
MUST_USE bool credentials_known(const struct networks *networks, const struct egress_rules *rules,
                                struct error *err);

/* fetch.c */
void fetch_ask(struct op *op);

/* handover.c: takes fd, a launcher's connection. ctx is the struct networks. */
void handover_open(void *ctx, int fd);
void handover_refused(struct op *op);
void handovers_close(struct networks *networks);

/* dial.c: where gatelatch's own listener is reached. */
struct destination listener_destination(const struct networks_env *env);
/* Refuses an address that the admitted request may not go to. */
MUST_USE bool dial_allowed(const struct networks_env *env, struct egress_request *request,
                           struct ip ip);
/* A socket that has begun to connect; or -1, with errno. */
MUST_USE int dial_start(struct ip ip, uint16_t port);

/* parent.c: a company's proxies. Opening and resolving look their names up, and may block. */
void parents_open(struct networks *networks);
void parents_resolve(struct networks *networks);
void parents_close(struct networks *networks);
/* NULL if the request goes straight to ip, which is NULL for a host without an address. */
const struct parent *parent_for(const struct networks *networks,
                                const struct egress_request *request, bool tls,
                                const struct ip *ip);

/* proxied.c: the connections that the proxy serves. */
MUST_USE bool proxy_start(struct networks *networks, struct error *err);
/* Takes fd, the jail's socket. Its launcher has said `programs`, and perhaps `run`, and the `name`
 * that its address stands for. */
void proxied_start(struct jail_network *network, int fd, const json_t *said);
/* After a reload, which has freed the credentials that attempts point to. */
void proxied_find_credentials(struct networks *networks);
void proxy_stop(struct networks *networks);

/* swaps.c. As a rule's credential, this means each of the gateway's keys for that destination. */
#define ALL_SWAPS "*"

/* NULL if there is none, or the jail is not the gateway's. */
const struct credential *swaps_first(const struct admission *admission, bool tls);
MUST_USE bool swaps_read(const struct admission *admission, bool tls, struct buf *lines,
                         struct error *err);
/* The op gateway.keys: the rules that its jail needs for them. */
void swaps_list(struct op *op);

/* storage.c: the op storage.rules, which gives the rule that a jail needs for a store. */
void storage_rules(struct op *op);
/* Refuses a jail whose rules name a store that it may not use. */
MUST_USE bool storage_admit(const struct jail_network *network, struct error *err);
/* Whether one of its stores speaks TLS, which the proxy ends. */
bool storage_needs_trust(const struct jail_network *network);
/* A new {url, expiresAt} for a MSG_LINK, or NULL for a refusal. The attempt borrows path. */
MUST_USE json_t *storage_link(struct admission *admission, const json_t *asked, struct buf *path);
/* Refuses a request to a store unless its target is a live link of this worker's. */
MUST_USE bool storage_check(struct admission *admission, bool tls, struct slice target);
