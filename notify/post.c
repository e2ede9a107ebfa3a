/* A notice in each of the three formats. */
#include "base/clock.h"
#include "base/crypto.h"
#include "base/encode.h"
#include "base/net/url.h"
#include "base/random.h"
#include "notify/webhook.h"

#define ID_PREFIX "msg_"
#define JSON_TYPE "Content-Type: application/json\n"

struct post {
	struct buf headers; /* a line each */
	struct buf body;
};

static void
put_json(struct post *post, json_t *body)
{
	buf_puts(&post->headers, JSON_TYPE);
	json_append(&post->body, body);
	json_decref(body);
}

static void
as_generic(struct post *post, const struct notice *notice, const char *gateway, const char *link)
{
	json_t *body =
	    json_pack("{si ss ss ss ss ss ss sb}", "version", 1, "type", notice->event, "timestamp",
	              clock_format(clock_now()).text, "gateway", gateway, "title", notice->title,
	              "text", notice->text, "link", link, "urgent", notice->urgent);

	json_object_update_missing(body, (json_t *)notice->details);
	put_json(post, body);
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
as_ntfy(struct post *post, const struct notice *notice, const char *link)
{
	put_header(&post->headers, "Content-Type", "text/plain; charset=utf-8");
	put_header(&post->headers, "Title", notice->title);
	if (link)
		put_header(&post->headers, "Click", link);
	put_header(&post->headers, "Priority", notice->urgent ? "high" : "default");
	put_header(&post->headers, "Tags", notice->urgent ? "warning" : "lock");
	buf_puts(&post->body, notice->text);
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
as_slack(struct post *post, const struct notice *notice, const char *link)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf anchor = { 0 };

	slack_escape(&text, notice->title);
	buf_putc(&text, '\n');
	slack_escape(&text, notice->text);

	json_t *blocks = json_pack("[{ss s{ss ss sb}}]", "type", "section", "text", "type",
	                           "plain_text", "text", buf_str(&text), "emoji", false);

	if (link) {
		buf_putc(&anchor, '<');
		slack_escape(&anchor, link);
		buf_puts(&anchor, "|Open in the gatelatch console>");
		json_array_append_new(blocks,
		                      json_pack("{ss s{ss ss}}", "type", "section", "text", "type",
		                                "mrkdwn", "text", buf_str(&anchor)));
	}
	put_json(post, json_pack("{ss sb sb so}", "text", buf_str(&text), "mrkdwn", false,
	                         "unfurl_links", false, "blocks", blocks));
}

json_t *
post_make(enum webhook_format format, const struct notice *notice, const char *gateway,
          const char *link)
{
	struct post post = { 0 };
	char id[32] = ID_PREFIX;

	random_name(&id[strlen(ID_PREFIX)], sizeof(id) - strlen(ID_PREFIX));
	if (format == WEBHOOK_NTFY)
		as_ntfy(&post, notice, link_for_phone(link));
	else if (format == WEBHOOK_SLACK)
		as_slack(&post, notice, link_for_phone(link));
	else
		as_generic(&post, notice, gateway, link);

	json_t *item = json_pack("{ss ss ss ss}", "id", id, "event", notice->event, "headers",
	                         buf_str(&post.headers), "body", buf_str(&post.body));

	buf_free(&post.headers);
	buf_free(&post.body);
	return item;
}

const char *
link_for_phone(const char *link)
{
	struct url url;

	return url_parse(slice_at(link, strcspn(link, "#")), &url) &&
	               !destination_is_loopback(&url.to)
	           ? link
	           : NULL;
}

void
post_sign(struct buf *headers, const json_t *post, struct slice key)
{
	const char *id = json_get_str(post, "id") ?: "";
	long long now = clock_now() / SECOND_MS;
	autobuf struct buf content = { 0 };

	buf_printf(&content, "%s.%lld.", id, now);
	buf_add(&content, json_slice(json_object_get(post, "body")));

	struct digest mac = hmac_sha256(key, buf_slice(&content));

	buf_printf(headers, "webhook-id: %s\nwebhook-timestamp: %lld\nwebhook-signature: v1,", id,
	           now);
	base64_encode(headers, slice_at(mac.bytes, sizeof(mac.bytes)));
	buf_putc(headers, '\n');
}
