/* What the webhooks and the bot get from the daemon. */
#pragma once

#include "privsep/helper.h"
#include "scopes/tokens.h"

/* Copied; what it points to must outlive the notifier. */
struct notify_env {
	struct loop *loop;
	struct helpers *helpers;
	const struct config *config;
	struct store *store;
	struct redactor *redactor;
	const struct tokens *tokens; /* which know of a lockdown */
	struct approvals *approvals; /* whose requests it announces by itself */
	const char *console_origin;  /* copied; for links, unless the config names another */

	void *ctx;
	/* Starts a lockdown in that name. False if there is one already. */
	bool (*lock_down)(void *ctx, const char *user);
};
