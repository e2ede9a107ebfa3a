/* Delivers one webhook's posts in order, with retries. */
#include "notify/webhook.h"

#include <sys/param.h>

#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/env.h"
#include "base/say.h"

#define MAX_QUEUED 256
#define FIRST_PAUSE_MS 500
#define MAX_PAUSE_MS MINUTE_MS
#define GIVE_UP_MS HOUR_MS

static void
record_undelivered(const struct webhook *webhook, const struct post *post, const char *why)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", "undelivered");
	emit_str(&members, "notice", post->event);
	emit_str(&members, "host", webhook->config->host);
	emit_str(&members, "reason", why);
	store_append(webhook->store, "notification", buf_slice(&members));
	daemon_warn("the webhook at %s did not get a notice of %s: %s", webhook->config->host,
	            post->event, why);
}

static void
send_first(void *ctx)
{
	struct webhook *webhook = ctx;
	const struct post *post = STAILQ_FIRST(&webhook->queue);
	CLEANUP(buf_wipe) struct buf payload = { 0 };

	if (!post || webhook->sending || webhook->retry.running)
		return;
	buf_add(&payload, buf_slice(&post->headers));
	post_sign(&payload, post, buf_slice(&webhook->key));
	if (webhook->token.len > 0)
		buf_printf(&payload, "Authorization: Bearer %s\n", buf_str(&webhook->token));

	json_t *fields = json_pack("{sI}", "headers", (json_int_t)payload.len);

	buf_add(&payload, buf_slice(&post->body));
	helper_send(webhook->sender, (struct message){ MSG_POST, fields, buf_slice(&payload) });
	webhook->sending = true;
}

/* failure is NULL if it was delivered. */
static void
drop_first(struct webhook *webhook, const char *failure)
{
	struct post *post = STAILQ_FIRST(&webhook->queue);

	STAILQ_REMOVE_HEAD(&webhook->queue, link);
	webhook->queued--;
	webhook->pause_ms = 0;
	if (failure)
		record_undelivered(webhook, post, failure);
	post_free(post);
}

/* status is 0 if no answer came. */
static void
end_attempt(struct webhook *webhook, int64_t status, const char *problem)
{
	bool passing = status == 0 || status == 408 || status == 429 || status >= 500;

	webhook->sending = false;
	if (!passing || clock_steady() - STAILQ_FIRST(&webhook->queue)->queued > GIVE_UP_MS) {
		drop_first(webhook, status / 100 == 2 ? NULL : problem);
		send_first(webhook);
		return;
	}
	if (webhook->pause_ms == 0)
		daemon_warn("the webhook at %s failed, and will be tried again: %s",
		            webhook->config->host, problem);
	webhook->pause_ms = MIN(MAX(2 * webhook->pause_ms, FIRST_PAUSE_MS), MAX_PAUSE_MS);
	timer_start(&webhook->retry, webhook->loop, webhook->pause_ms, send_first, webhook);
}

static bool
on_sent(void *ctx, struct message *message)
{
	struct webhook *webhook = ctx;
	int64_t status = json_get_int(message->fields, "status", 0);
	autofree char *answered = xasprintf("it answered with HTTP %lld", (long long)status);

	if (!webhook->sending)
		return false;
	end_attempt(webhook, status, json_get_str(message->fields, "problem") ?: answered);
	return true;
}

static void
on_sender_lost(void *ctx)
{
	struct webhook *webhook = ctx;

	if (webhook->sending)
		end_attempt(webhook, 0, "its sender process ended");
}

static void
on_sender_started(void *ctx, struct helper *sender)
{
	static const char *const proxy_variables[] = {
		"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy",
		"ALL_PROXY",  "no_proxy",    "NO_PROXY",
	};
	const struct webhook *webhook = ctx;
	json_t *environment = json_object();

	for (size_t i = 0; i < COUNT(proxy_variables); i++)
		json_object_set_new(environment, proxy_variables[i],
		                    json_string(env_value(proxy_variables[i])));
	helper_send(sender,
	            (struct message){ MSG_SETUP, json_pack("{ss so}", "url", webhook->config->url,
	                                                   "environment", environment) });
}

void
webhook_post(struct webhook *webhook, struct post *post)
{
	if (webhook->queued >= MAX_QUEUED) {
		record_undelivered(webhook, post, "too many are waiting for it already");
		post_free(post);
		return;
	}
	STAILQ_INSERT_TAIL(&webhook->queue, post, link);
	webhook->queued++;
	send_first(webhook);
}

bool
webhook_start(struct webhook *webhook, struct helpers *helpers, const char *home, struct error *err)
{
	static const struct helper_handler handler = { on_sender_started, on_sent, on_sender_lost };

	STAILQ_INIT(&webhook->queue);
	if (!webhook_read_secrets(webhook, home, err))
		return false;
	webhook->sender = helper_start(helpers, PROCESS_SENDER, &handler, webhook);
	return helper_await(webhook->sender, err);
}

void
webhook_stop(struct webhook *webhook)
{
	helper_stop(webhook->sender);
	timer_stop(&webhook->retry);
	while (webhook->queued > 0)
		drop_first(webhook, "gatelatch stopped");
	buf_wipe(&webhook->key);
	buf_wipe(&webhook->token);
}
