/* One webhook: its settings, the messages that it takes, and the thread that delivers them. */
#pragma once

#include <sys/queue.h>

#include "gateway/notify/notify.h"
#include "policies/config.h"

enum webhook_format {
	WEBHOOK_GENERIC,
	WEBHOOK_NTFY,
	WEBHOOK_SLACK,
};

struct webhook {
	const char *url; /* borrowed from the config, as is events; it may itself be a secret */
	const struct node *events;
	char *host;
	enum webhook_format format;
	struct buf key;   /* signs each message */
	struct buf token; /* a bearer token, or empty */
	struct courier *courier;
};

struct message {
	char id[32];
	char *event;
	struct buf headers; /* a line each */
	struct buf body;
	int64_t queued; /* on the steady clock */
	STAILQ_ENTRY(message) link;
};

/* settings.c. A failure has the reason REASON_CONFIG. */
MUST_USE bool webhook_read(const struct config *config, const struct node *node,
                           struct webhook *webhook, struct error *err);
void webhook_free(struct webhook *webhook);
bool webhook_wants(const struct webhook *webhook, const char *event);

/* message.c */
MUST_USE struct message *message_make(enum webhook_format format, const struct notice *notice,
                                      const char *gateway, const char *link);
void message_free(struct message *message);
/* Appends the header lines of the Standard Webhooks signature, for an attempt made now. */
void message_sign(struct buf *headers, const struct message *message, struct slice key);

/* courier.c. Each webhook has a thread of its own, so a dead one delays nothing else. */
MUST_USE struct courier *courier_start(const struct webhook *webhook, struct store *store,
                                       struct error *err);
/* Takes the message. */
void courier_post(struct courier *courier, struct message *message);
void courier_stop(struct courier *courier);
