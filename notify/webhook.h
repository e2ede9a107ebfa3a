/* One webhook: its secrets, and the posts that wait for it. */
#pragma once

#include "config/config.h"
#include "notify/env.h"
#include "notify/notice.h"
#include "notify/outbox.h"

/* Set config, and zero the rest. */
struct webhook {
	const struct webhook_config *config;
	struct buf key;   /* signs each post */
	struct buf token; /* a bearer token, or empty */
	struct outbox outbox;
};

/* webhook.c. Each webhook has a sender of its own, so a dead one delays nothing else. */
MUST_USE bool webhook_start(struct webhook *webhook, const struct notify_env *env,
                            struct error *err);
/* Also after a failed start. */
void webhook_stop(struct webhook *webhook);

/* secrets.c: fills in key and token. A failure has the reason REASON_CONFIG. */
MUST_USE bool webhook_read_secrets(struct webhook *webhook, const char *home, struct error *err);

/* post.c: a new item for the outbox, {id, event, headers, body}. */
MUST_USE json_t *post_make(enum webhook_format format, const struct notice *notice,
                           const char *gateway, const char *link);
/* Appends the header lines of the Standard Webhooks signature, for an attempt made now. */
void post_sign(struct buf *headers, const json_t *post, struct slice key);
/* link, or NULL if it leads nowhere from another machine. */
const char *link_for_phone(const char *link);
