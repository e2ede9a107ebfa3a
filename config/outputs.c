#include "config/outputs.h"

#include "audit/record.h"
#include "base/alloc.h"
#include "base/text.h"

/* rsyslog cuts a message at 8,096 bytes, and RFC 5425 asks every collector to take 2,048. */
#define USUAL_MESSAGE 8000
#define LEAST_MESSAGE 2048

#define SCHEME_LEN (sizeof("tcp://") - 1)

/* The first few need a person, and are what a webhook gets unless it lists its own. */
#define DEFAULT_EVENTS 4
static const char *const events[] = {
	"approval.pending",
	"approval.unknown",
	"drift",
	"alert",
	"approval.applied",
	"approval.failed",
	"approval.denied",
	"approval.expired",
	"approval.cancelled",
	"approval.stale",
	NULL,
};

static bool
check_events(const struct node *list, struct error *err)
{
	for (size_t i = 0; i < node_count(list); i++) {
		const char *pattern = "";
		bool known = false;

		if (!node_text(node_item(list, i), &pattern, err))
			return false;
		for (size_t at = 0; events[at]; at++)
			known |= text_match(slice_of(pattern), slice_of(events[at]));
		if (!known)
			return node_unknown(node_item(list, i), "event", pattern, events, err);
	}
	return true;
}

bool
webhook_wants(const struct webhook_config *webhook, const char *event)
{
	const struct node *listed = node_get(webhook->node, "events");

	for (size_t i = 0; i < node_count(listed); i++)
		if (text_match(slice_of(node_item(listed, i)->text), slice_of(event)))
			return true;
	for (size_t i = 0; !listed && i < DEFAULT_EVENTS; i++)
		if (strcmp(events[i], event) == 0)
			return true;
	return false;
}

static bool
read_webhook_url(const struct node *node, struct webhook_config *webhook, struct error *err)
{
	if (!node_text(node_get(node, "url"), &webhook->url, err))
		return false;

	struct slice url = slice_of(webhook->url);
	size_t scheme = slice_starts(url, "https://") ? strlen("https://") : strlen("http://");
	struct slice host = slice_skip(url, scheme);
	struct slice before;

	if (!slice_is(slice_skip(slice_head(url, scheme), scheme - 3), "://") ||
	    !slice_starts(url, "http") || host.len == 0 || strpbrk(webhook->url, " \t\r\n"))
		return node_error(node, err,
		                  "a webhook needs a url that starts with https:// or http://");
	host = slice_head(host, strcspn(host.ptr, "/?#"));
	while (slice_has(host, SLICE("@")))
		slice_split(&host, '@', &before);
	webhook->host = slice_dup(host);
	return true;
}

static bool
read_webhook(struct config_paths *paths, const struct node *node, struct webhook_config *webhook,
             struct error *err)
{
	static const char *const keys[] = { "url",        "format",    "events",
		                            "secretFile", "tokenFile", NULL };
	static const char *const formats[] = { "generic", "ntfy", "slack", NULL };
	static const char *const secret = "a webhook's secret";
	int format = WEBHOOK_GENERIC;

	if (!node_map(node, keys, err) || !read_webhook_url(node, webhook, err) ||
	    !node_choice(node_get(node, "format"), formats, &format, err))
		return false;
	webhook->node = node;
	webhook->format = (enum webhook_format)format;
	return check_events(node_get(node, "events"), err) &&
	       config_read_path(paths, node_get(node, "secretFile"), secret, &webhook->secret_file,
	                        err) &&
	       config_read_path(paths, node_get(node, "tokenFile"), secret, &webhook->token_file,
	                        err);
}

bool
config_read_notifications(struct notifications_config *all, struct config_paths *paths,
                          const struct node *node, struct error *err)
{
	static const char *const keys[] = { "webhooks", "consoleUrl", NULL };
	const struct node *list = node_get(node, "webhooks");
	const struct node *console = node_get(node, "consoleUrl");

	if (!node_map(node, keys, err) || !node_text(console, &all->console_url, err))
		return false;
	if (console && !slice_starts(slice_of(all->console_url), "https://") &&
	    !slice_starts(slice_of(all->console_url), "http://"))
		return node_error(console, err, "consoleUrl must start with https:// or http://");
	all->webhooks = xcalloc(node_count(list) + 1, sizeof(*all->webhooks));
	for (size_t i = 0; i < node_count(list); i++)
		if (!read_webhook(paths, node_item(list, i), &all->webhooks[all->count++], err))
			return false;
	return true;
}

static bool
read_syslog_url(struct syslog_config *syslog, const struct node *section, struct error *err)
{
	const struct node *node = node_get(section, "url");
	uint64_t number = 0;

	if (!node_text(node, &syslog->url, err))
		return false;

	struct slice url = slice_of(syslog->url);
	struct slice address = slice_skip(url, SCHEME_LEN);
	struct slice host = peer_host(address);
	struct slice port = slice_skip(address, host.len + (slice_starts(address, "[") ? 3 : 1));

	syslog->tls = slice_starts(url, "tls://");
	if ((!syslog->tls && !slice_starts(url, "tcp://")) || host.len == 0 ||
	    !slice_to_u64(port, &number) || number == 0 || number > UINT16_MAX)
		return node_error(node ? node : section, err,
		                  "audit.syslog needs a url such as tls://logs.example.com:6514 or "
		                  "tcp://127.0.0.1:514");
	syslog->host = slice_dup(host);
	syslog->port = (uint16_t)number;
	return true;
}

static bool
read_syslog_form(struct syslog_config *syslog, const struct node *node, struct error *err)
{
	static const char *const formats[] = { "jsonl", "ocsf", NULL };
	const struct node *limit = node_get(node, "maxMessage");
	int64_t bytes = USUAL_MESSAGE;
	int format = 0;

	if (!node_choice(node_get(node, "format"), formats, &format, err) ||
	    !node_size(limit, &bytes, err))
		return false;
	syslog->ocsf = format == 1;
	syslog->max_message = (size_t)bytes;
	return bytes >= LEAST_MESSAGE || node_error(limit, err, "maxMessage is at least 2k");
}

bool
config_read_syslog(struct syslog_config *syslog, struct config_paths *paths,
                   const struct node *node, struct error *err)
{
	static const char *const keys[] = { "url",    "ca",         "certificate", "key",
		                            "format", "maxMessage", NULL };
	const struct node *ca = node_get(node, "ca");
	const struct node *certificate = node_get(node, "certificate");
	const struct node *key = node_get(node, "key");
	const struct node *for_tls = ca ? ca : certificate;

	if (!node)
		return true;
	if (!node_map(node, keys, err) || !read_syslog_url(syslog, node, err) ||
	    !read_syslog_form(syslog, node, err))
		return false;
	if (!certificate != !key)
		return node_error(node, err, "give both certificate and key, or neither");
	if (for_tls && !syslog->tls)
		return node_error(for_tls, err, "%s needs a url that starts with tls://",
		                  for_tls->key);
	return config_read_path(paths, ca, NULL, &syslog->ca, err) &&
	       config_read_path(paths, certificate, NULL, &syslog->certificate, err) &&
	       config_read_path(paths, key, TLS_KEY, &syslog->key, err);
}

void
notifications_config_free(struct notifications_config *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(all->webhooks[i].host);
	free(all->webhooks);
}
