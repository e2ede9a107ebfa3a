/* Where gatelatch.yaml sends records and notices: `audit.syslog` and `notifications`. */
#pragma once

#include "config/paths.h"

/* Its text is borrowed from the config, but for host. */
struct syslog_config {
	const char *url; /* NULL without a collector */
	char *host;
	uint16_t port;
	bool tls;
	const char *ca, *certificate, *key; /* each may be NULL */
	bool ocsf;
	size_t max_message;
};

enum webhook_format {
	WEBHOOK_GENERIC,
	WEBHOOK_NTFY,
	WEBHOOK_SLACK,
};

/* Its text is borrowed from the config, but for host. */
struct webhook_config {
	const struct node *node; /* for the place in an error */
	const char *url;         /* it may itself be a secret */
	char *host;              /* with its port, if the URL has one */
	enum webhook_format format;
	const char *secret_file; /* NULL for the key that gatelatch makes */
	const char *token_file;  /* or NULL */
};

struct notifications_config {
	const char *console_url; /* NULL for the console's own */
	struct webhook_config *webhooks;
	size_t count;
};

/* Each takes a NULL node. */
MUST_USE bool config_read_syslog(struct syslog_config *syslog, struct config_paths *paths,
                                 const struct node *node, struct error *err);
MUST_USE bool config_read_notifications(struct notifications_config *all,
                                        struct config_paths *paths, const struct node *node,
                                        struct error *err);
void notifications_config_free(struct notifications_config *all);

bool webhook_wants(const struct webhook_config *webhook, const char *event);
