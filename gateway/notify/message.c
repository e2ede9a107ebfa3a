/* A notice in each of the three formats. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/encode.h"
#include "base/random.h"
#include "gateway/notify/webhook.h"

#define ID_PREFIX "msg_"
#define JSON_TYPE "Content-Type: application/json\n"

static void
put_json(struct message *message, json_t *body)
{
	buf_puts(&message->headers, JSON_TYPE);
	json_append(&message->body, body);
	json_decref(body);
}

static void
as_generic(struct message *message, const struct notice *notice, const char *gateway,
           const char *link)
{
	json_t *body =
	    json_pack("{si ss ss ss ss ss ss sb}", "version", 1, "type", notice->event, "timestamp",
	              clock_format(clock_now()).text, "gateway", gateway, "title", notice->title,
	              "text", notice->text, "link", link, "urgent", notice->urgent);

	json_object_update_missing(body, (json_t *)notice->details);
	put_json(message, body);
}

static void
put_header(struct buf *headers, const char *name, const char *value)
{
	buf_printf(headers, "%s: ", name);
	for (size_t i = 0; value[i]; i++)
		buf_putc(headers, (char)(value[i] >= ' ' && value[i] <= '~' ? value[i] : '?'));
	buf_putc(headers, '\n');
}

static void
as_ntfy(struct message *message, const struct notice *notice, const char *link)
{
	put_header(&message->headers, "Content-Type", "text/plain; charset=utf-8");
	put_header(&message->headers, "Title", notice->title);
	put_header(&message->headers, "Click", link);
	put_header(&message->headers, "Priority", notice->urgent ? "high" : "default");
	put_header(&message->headers, "Tags", notice->urgent ? "warning" : "lock");
	buf_puts(&message->body, notice->text);
}

/* Slack reads these three as markup, which could mention a whole channel or disguise a link. */
static void
slack_escape(struct buf *out, const char *text)
{
	for (size_t i = 0; text[i]; i++) {
		if (strchr("&<>", text[i]))
			buf_puts(out, text[i] == '&' ? "&amp;" : text[i] == '<' ? "&lt;" : "&gt;");
		else
			buf_putc(out, text[i]);
	}
}

static void
as_slack(struct message *message, const struct notice *notice, const char *link)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf anchor = { 0 };

	slack_escape(&text, notice->title);
	buf_putc(&text, '\n');
	slack_escape(&text, notice->text);
	buf_putc(&anchor, '<');
	slack_escape(&anchor, link);
	buf_puts(&anchor, "|Open in the gatelatch console>");
	put_json(message,
	         json_pack("{ss sb sb s[{ss s{ss ss sb}} {ss s{ss ss}}]}", "text", buf_str(&text),
	                   "mrkdwn", false, "unfurl_links", false, "blocks", "type", "section",
	                   "text", "type", "plain_text", "text", buf_str(&text), "emoji", false,
	                   "type", "section", "text", "type", "mrkdwn", "text", buf_str(&anchor)));
}

struct message *
message_make(enum webhook_format format, const struct notice *notice, const char *gateway,
             const char *link)
{
	struct message *message = NEW(struct message);

	memcpy(message->id, ID_PREFIX, sizeof(ID_PREFIX));
	random_name(&message->id[strlen(ID_PREFIX)], sizeof(message->id) - strlen(ID_PREFIX));
	message->event = xstrdup(notice->event);
	message->queued = clock_steady();
	if (format == WEBHOOK_NTFY)
		as_ntfy(message, notice, link);
	else if (format == WEBHOOK_SLACK)
		as_slack(message, notice, link);
	else
		as_generic(message, notice, gateway, link);
	return message;
}

void
message_free(struct message *message)
{
	free(message->event);
	buf_free(&message->headers);
	buf_free(&message->body);
	free(message);
}

void
message_sign(struct buf *headers, const struct message *message, struct slice key)
{
	long long now = clock_now() / SECOND_MS;
	autobuf struct buf content = { 0 };

	buf_printf(&content, "%s.%lld.", message->id, now);
	buf_add(&content, buf_slice(&message->body));

	struct digest mac = hmac_sha256(key, buf_slice(&content));

	buf_printf(headers, "webhook-id: %s\nwebhook-timestamp: %lld\nwebhook-signature: v1,",
	           message->id, now);
	base64_encode(headers, slice_at(mac.bytes, sizeof(mac.bytes)));
	buf_putc(headers, '\n');
}
