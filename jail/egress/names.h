/*
 * A jail's made-up addresses, for clients that know no proxy. Each name that the jail asks for gets
 * one at once, and nothing is resolved. A connection to that address is one to the name.
 */
#pragma once

#include "egress/rules.h"

#define NAMES_BITS 18
#define MAX_DNS_MESSAGE 512

/* Start it zeroed. */
struct names {
	json_t *numbers; /* by name */
	json_t *names;   /* by number */
	size_t next;     /* to be used again, once all are taken */
};

void names_free(struct names *names);
/* The jail's own among those addresses. */
struct ip names_base(void);
/* A host that one of rules names exactly keeps its address. The others take turns. */
struct ip names_address(struct names *names, const struct egress_rules *rules, const char *name);
/* Borrowed; NULL for an address that stands for no name. */
const char *names_find(const struct names *names, struct ip ip);
/* Appends the answer to a DNS query. False for what deserves none. */
MUST_USE bool names_answer(struct names *names, const struct egress_rules *rules,
                           struct slice query, struct buf *out);
