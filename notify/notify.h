/* Telling people, through the webhooks and the bot in gatelatch.yaml. */
#pragma once

#include "notify/notice.h"
#include "privsep/helper.h"

struct notify;

/* Copied; what it points to must outlive the notifier. */
struct notify_env {
	struct loop *loop;
	struct helpers *helpers;
	const struct config *config;
	struct store *store;
	struct redactor *redactor;
	struct approvals *approvals; /* whose requests it announces by itself */
	const char *console_origin;  /* copied; for links, unless the config names another */

	void *ctx;
	/* Starts a lockdown in that name. False if there is one already. */
	bool (*lock_down)(void *ctx, const char *user);
};

MUST_USE struct notify *notify_open(const struct notify_env *env, struct error *err);
/* Takes NULL. */
void notify_close(struct notify *notify);

/* Queues it for the phone, and each webhook that wants it. Never blocks, and takes NULL. */
void notify_send(struct notify *notify, const struct notice *notice);
