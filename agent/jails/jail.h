/* A running jail, as this folder sees it. */
#pragma once

#include <sys/queue.h>

#include "agent/jails.h"
#include "base/say.h"

#define JAIL_ID_MAX 32

struct jail {
	TAILQ_ENTRY(jail) link;
	struct jails *jails;
	struct op *launch;            /* NULL only once it has ended */
	struct jail_network *network; /* its way out, or NULL */
	char id[JAIL_ID_MAX + 1];
	char *subject;   /* agent:ID or jail:USER, whose quota its records count against */
	struct buf who;  /* the members of all its records */
	struct buf what; /* those of its launch */
	int64_t started;
	bool released; /* a held one, while it is idle */
	bool stopped;  /* by jail.stop */
	bool ended;
	bool writing; /* the launch's commit holds a pointer to this */
};

struct jails {
	struct jails_env env;
	TAILQ_HEAD(, jail) all;
	LIST_HEAD(, stop) stops; /* that wait for their jails to end */
};

static inline struct jails *
jails_of(const struct op *op)
{
	return op->module;
}

/* Also one that has ended, while its launch is being written. id may be NULL. */
struct jail *jail_find(const struct jails *jails, const char *id);

/* Refuses a jail.launch in a lockdown, or one that mounts what only the daemon knows as secret. */
MUST_USE bool jail_admit(const struct op *launch, struct error *err);

/* Fills in subject, who and what. */
void jail_describe(struct jail *jail, const struct op *launch);
/* Each starts a record's members. */
void jail_emit(const struct jail *jail, struct buf *out, const char *event, const char *decision);
void jail_emit_launch(const struct jail *jail, struct buf *out, const char *event,
                      const char *decision);
void jail_emit_rules(const struct jail *jail, struct buf *out, const json_t *params);
/* Adds what a launcher may say in a jail.report, which may be NULL. */
void jail_emit_report(const struct jail *jail, struct buf *out, const json_t *report);

void jail_order_stop(struct jail *jail, const char *user);
/* The ops jail.list and jail.stop. */
void jails_list(struct op *op);
void jails_stop(struct op *op);
