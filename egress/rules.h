/* network.allow: what a jail may reach, and the pure decision on it (docs/reference/egress.md). */
#pragma once

#include "base/bucket.h"
#include "base/json.h"
#include "base/net/url.h"
#include "base/yaml.h"

/* Where a jail finds its proxy, on its own 127.0.0.1. */
#define EGRESS_PORT 18680
#define EGRESS_URL "http://127.0.0.1:18680"
/* What stands for the program when the gateway fetches for an agent. */
#define PROGRAM_WEB_FETCH "web_fetch"
#define PROGRAM_ATTACHMENT "attachment"
#define PROGRAM_PREVIEW "preview"

#define EGRESS_SET_SIZE 16

bool egress_is_reader(const char *program);

/* Its text and lists are borrowed from `written`. A list that is NULL sets no condition. */
struct egress_rule {
	json_t *written; /* in canonical form, which reads back as the same rule */
	const char *name;
	const char *host; /* NAME, *.NAME, *, an address or a range */
	bool by_address;
	struct ip_range range;
	const json_t *ports; /* NULL for 80 and 443 */
	const json_t *binaries;
	const json_t *methods;
	const json_t *paths;
	const json_t *addresses; /* other than public ones, that host may resolve to */
	const char *credential;
	const char *storage;  /* whose links alone may pass; or NULL */
	const char *ssh_key;  /* a whole path on the host; or NULL */
	const char *host_key; /* TYPE BASE64, of the one server that it is for */
	bool hold;
	char set[EGRESS_SET_SIZE]; /* the shipped read-only set that it holds a part of; or empty */
	struct rate rate;
	int64_t max_sent; /* 0 for no cap */
};

/* Start it zeroed. */
struct egress_rules {
	struct egress_rule *items;
	size_t count;
};

/* All borrowed. */
struct attempt {
	const json_t *programs; /* the caller's path, then its other names; empty if not known */
	struct destination to;
	const char *method; /* NULL, like path, for a tunnel */
	const char *path;   /* canonical */
};

/* Adds the rules of a list. */
MUST_USE bool egress_rules_read(struct egress_rules *rules, const struct node *list,
                                struct error *err);
/* The same for a list as egress_rules_describe gives it, or NULL. */
MUST_USE bool egress_rules_add(struct egress_rules *rules, const json_t *list, struct error *err);
/* Fills in each rule's `set`. */
MUST_USE bool egress_rules_find_sets(struct egress_rules *rules, struct error *err);
void egress_rules_free(struct egress_rules *rules);
/* A new array, which egress_rules_read takes back. */
MUST_USE json_t *egress_rules_describe(const struct egress_rules *rules);

/* Whether a rule is for this program, host and port, whatever it says of requests. */
bool egress_rule_covers(const struct egress_rule *rule, const struct attempt *attempt);
/* Whether a rule needs to see requests, and so to end TLS. */
bool egress_rule_inspects(const struct egress_rule *rule);
/* Whether a rule that inspects covers this program and destination. No tunnel goes there. */
bool egress_inspects(const struct egress_rules *rules, const struct attempt *attempt);
/* A store's rule, else the first that allows it at once, else the first that holds it; or NULL. */
const struct egress_rule *egress_decide(const struct egress_rules *rules,
                                        const struct attempt *attempt);
/* Whether an attempt that rule has allowed may dial this address of its host. */
bool egress_may_dial(const struct egress_rules *rules, const struct egress_rule *rule,
                     const struct attempt *attempt, struct ip ip);

/* Appends the narrowest rule that allows it, as JSON. resolved is NULL, or an address to name. */
void egress_suggest(struct buf *out, const struct attempt *attempt, const struct ip *resolved);
/* Appends a sentence that says that no rule allows it, and names the one to add. */
void egress_refusal(struct buf *out, const struct attempt *attempt);
