/* One webhook: its secrets, the posts that wait for it, and the sender that delivers them. */
#pragma once

#include "config/config.h"
#include "notify/notice.h"
#include "privsep/helper.h"

/* A notice, as one webhook takes it. */
struct post {
	char id[32];
	char *event;
	struct buf headers; /* a line each */
	struct buf body;
	int64_t queued; /* on the steady clock */
	STAILQ_ENTRY(post) link;
};

/* Set the first three, and zero the rest. */
struct webhook {
	struct loop *loop;
	struct store *store;
	const struct webhook_config *config;

	struct buf key;   /* signs each post */
	struct buf token; /* a bearer token, or empty */
	struct helper *sender;
	STAILQ_HEAD(, post) queue;
	size_t queued;
	bool sending;     /* the first of the queue */
	int64_t pause_ms; /* before its last retry; 0 if it has not failed */
	struct timer retry;
};

/* webhook.c. Each webhook has a sender of its own, so a dead one delays nothing else. */
MUST_USE bool webhook_start(struct webhook *webhook, struct helpers *helpers, const char *home,
                            struct error *err);
/* Takes the post. */
void webhook_post(struct webhook *webhook, struct post *post);
/* Also after a failed start. */
void webhook_stop(struct webhook *webhook);

/* secrets.c: fills in key and token. A failure has the reason REASON_CONFIG. */
MUST_USE bool webhook_read_secrets(struct webhook *webhook, const char *home, struct error *err);

/* post.c */
MUST_USE struct post *post_make(enum webhook_format format, const struct notice *notice,
                                const char *gateway, const char *link);
void post_free(struct post *post);
/* Appends the header lines of the Standard Webhooks signature, for an attempt made now. */
void post_sign(struct buf *headers, const struct post *post, struct slice key);
