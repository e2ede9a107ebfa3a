/* Where gatelatch.yaml sends word: `audit.syslog` and `notifications`. */
#pragma once

#include "base/yaml.h"

/* Its text is borrowed from the config, but for host. */
struct syslog_config {
	const char *url; /* NULL without a collector */
	char *host;
	uint16_t port;
	bool tls;
	const char *ca, *certificate, *key; /* each may be NULL */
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

bool webhook_wants(const struct webhook_config *webhook, const char *event);
