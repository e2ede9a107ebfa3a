/* `telegram` in gatelatch.yaml: gatelatch's own bot. */
#pragma once

#include "config/credentials.h"
#include "config/paths.h"
#include "config/secret_source.h"

#define TELEGRAM_TOKEN_FILE "keys/telegram"
#define TELEGRAM_API_ROOT "https://api.telegram.org"

/* Borrowed from the config. */
struct telegram_config {
	const struct node *node; /* NULL without a bot */
	const char *token_file;
	const char *api_root;
	const struct node *approvers; /* a map from users' ids, in decimal, to names */
};

/* Takes a NULL node. */
MUST_USE bool config_read_telegram(struct telegram_config *telegram, struct config_paths *paths,
                                   const struct node *node, struct error *err);

/*
 * Appends the URL to which a method's name is added; it holds the token. Refuses what is no token,
 * and one that the gateway has too, in its config or as a credential.
 */
MUST_USE bool telegram_url(struct buf *url, const char *api_root, struct slice token,
                           const struct secret_source *gateway, const struct credentials *moved,
                           struct error *err);
