/* gatelatch.yaml's addresses: `upstream`, `listen` and `console`. */
#pragma once

#include "base/net/ip.h"
#include "config/endpoint.h"
#include "config/paths.h"
#include "config/secret_source.h"

#define DEFAULT_UPSTREAM "ws://127.0.0.1:18789"

/* Its text is borrowed from the config, but for secret.where. */
struct upstream_config {
	const char *url;
	struct endpoint endpoint;
	struct secret_source secret; /* read it with secret_read */
	const char *openclaw_config; /* NULL unless the file names it */
	bool allow_unjailed_turns;
};

struct listener_config {
	struct endpoint endpoint;
	const char *certificate; /* with key, or both NULL for plain HTTP */
	const char *key;
	/* Accepted besides the listener's own. Each list is in lower case, and ends with NULL. */
	const char **origins;
	const char **hosts;
	struct ip_ranges proxies; /* whose X-Forwarded-For is believed */
};

/* Each takes a NULL node. A listener then has the address in text. */
MUST_USE bool config_read_upstream(struct upstream_config *upstream, struct config_paths *paths,
                                   const struct node *node, struct error *err);
MUST_USE bool config_read_listener(struct listener_config *out, struct config_paths *paths,
                                   const struct node *node, const char *text, struct error *err);
void listener_config_free(struct listener_config *listener);
