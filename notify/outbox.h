/*
 * What waits for one receiver, and the sender process that delivers it in order, with retries. An
 * item is any object. One with an `event` outlasts the daemon, and is recorded if it is given up.
 * One with a `topic` stands for all later ones on that topic while it waits, and is not stored.
 */
#pragma once

#include "audit/store.h"
#include "privsep/helper.h"

struct outbox_handler {
	/* A new object for MSG_SETUP, with a `url`. */
	json_t *(*setup)(void *ctx);
	/* Fills in the MSG_POST of one attempt. False if the item is no longer needed. */
	bool (*prepare)(void *ctx, json_t *item, json_t *fields, struct buf *payload);
	/* Optional. answer is MSG_SENT's, or NULL if it is given up. True to prepare it again. */
	bool (*ended)(void *ctx, json_t *item, const json_t *answer);
	/* Optional: for a sender that listens, which never gives up. Gets each MSG_HEARD. */
	void (*heard)(void *ctx, const json_t *fields);
};

/* Set the first five, and zero the rest. */
struct outbox {
	struct loop *loop;
	struct store *store;
	const char *host; /* for messages */
	const struct outbox_handler *handler;
	void *ctx;

	struct helper *sender;
	char prefix[18]; /* of its keys in the store */
	json_t *items;
	bool sending;     /* the first of them */
	int64_t pause_ms; /* before its last retry; 0 if it has not failed */
	struct timer retry;
};

/* receiver tells its stored items from those of others. It may be a secret. */
MUST_USE bool outbox_start(struct outbox *outbox, struct helpers *helpers, struct slice receiver,
                           struct error *err);
/* Takes the item. */
void outbox_add(struct outbox *outbox, json_t *item);
/* The same, ahead of all that wait, and for one that need not be stored. */
void outbox_add_next(struct outbox *outbox, json_t *item);
/* Gives up what is stored for any receiver but those whose `prefix` is in that array. */
MUST_USE bool outbox_prune(struct store *store, const json_t *prefixes, struct error *err);
/* Also after a failed start, or none. */
void outbox_stop(struct outbox *outbox);
