/* An entry of `notifications.webhooks` in gatelatch.yaml. */
#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "gateway/notify/webhook.h"

#define DEFAULT_KEY_FILE "keys/webhook.key"
#define KEY_PREFIX "whsec_"
#define KEY_BYTES 32
#define MAX_SECRET 4096

static const char *const keys[] = { "url", "format", "events", "secretFile", "tokenFile", NULL };
static const char *const formats[] = { "generic", "ntfy", "slack", NULL };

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
webhook_wants(const struct webhook *webhook, const char *event)
{
	for (size_t i = 0; i < node_count(webhook->events); i++)
		if (text_match(slice_of(node_item(webhook->events, i)->text), slice_of(event)))
			return true;
	for (size_t i = 0; !webhook->events && i < DEFAULT_EVENTS; i++)
		if (strcmp(events[i], event) == 0)
			return true;
	return false;
}

static bool
read_url(const struct node *node, struct webhook *webhook, struct error *err)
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
make_key(const char *path, struct error *err)
{
	unsigned char bytes[KEY_BYTES];
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (access(path, F_OK) == 0)
		return true;
	random_bytes(bytes, sizeof(bytes));
	buf_puts(&text, KEY_PREFIX);
	base64_encode(&text, slice_at(bytes, sizeof(bytes)));
	buf_putc(&text, '\n');
	return file_create(path, buf_slice(&text), 0600, err);
}

/* Appends the one line in the file that a key names; or in fallback, which it makes if need be. */
static bool
read_secret(const struct config *config, const struct node *node, const char *key,
            const char *fallback, struct buf *out, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };
	const char *name = fallback;
	struct error why;

	if (!node_text(node_get(node, key), &name, err))
		return false;
	if (!name)
		return true;

	autofree char *path = path_join(config->home, name);

	if ((name == fallback && !make_key(path, &why)) ||
	    !file_read_text(path, MAX_SECRET, &text, &why))
		return node_error(node, err, "%s: %s", key, why.text);
	buf_add(out, slice_trim(buf_slice(&text)));
	if (out->len == 0 || strcspn(buf_str(out), "\n") != out->len)
		return node_error(node, err, "%s: %s must hold the secret alone, on one line", key,
		                  path);
	return true;
}

static bool
read_key(const struct config *config, const struct node *node, struct buf *key, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!read_secret(config, node, "secretFile", DEFAULT_KEY_FILE, &text, err))
		return false;
	if (!slice_starts(buf_slice(&text), KEY_PREFIX))
		buf_add(key, buf_slice(&text));
	else if (!base64_decode(key, slice_skip(buf_slice(&text), strlen(KEY_PREFIX))) || !key->len)
		return node_error(node, err,
		                  "secretFile: what follows " KEY_PREFIX " must be base64");
	return true;
}

bool
webhook_read(const struct config *config, const struct node *node, struct webhook *webhook,
             struct error *err)
{
	int format = WEBHOOK_GENERIC;

	if (!node_map(node, keys, err) || !read_url(node, webhook, err) ||
	    !node_choice(node_get(node, "format"), formats, &format, err) ||
	    !check_events(node_get(node, "events"), err))
		return false;
	webhook->format = (enum webhook_format)format;
	webhook->events = node_get(node, "events");
	return read_key(config, node, &webhook->key, err) &&
	       read_secret(config, node, "tokenFile", NULL, &webhook->token, err);
}

void
webhook_free(struct webhook *webhook)
{
	free(webhook->host);
	buf_wipe(&webhook->key);
	buf_wipe(&webhook->token);
}
