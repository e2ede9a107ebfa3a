#include "notify/webhook.h"

#include "base/alloc.h"

static json_t *
describe(void *ctx)
{
	const struct webhook *webhook = ctx;

	return json_pack("{ss}", "url", webhook->config->url);
}

static bool
prepare(void *ctx, json_t *post, json_t *fields, struct buf *payload)
{
	const struct webhook *webhook = ctx;

	buf_add(payload, json_slice(json_object_get(post, "headers")));
	post_sign(payload, post, buf_slice(&webhook->key));
	if (webhook->token.len > 0)
		buf_printf(payload, "Authorization: Bearer %s\n", buf_str(&webhook->token));
	json_object_set_new(fields, "headers", json_integer((json_int_t)payload->len));
	buf_add(payload, json_slice(json_object_get(post, "body")));
	return true;
}

bool
webhook_start(struct webhook *webhook, const struct notify_env *env, struct error *err)
{
	static const struct outbox_handler handler = { describe, prepare };
	const struct webhook_config *config = webhook->config;
	autofree char *receiver = xasprintf("%d %s", (int)config->format, config->url);

	webhook->outbox = (struct outbox){ env->loop, env->store, config->host, &handler, webhook };
	return webhook_read_secrets(webhook, env->config->home, err) &&
	       outbox_start(&webhook->outbox, env->helpers, slice_of(receiver), err);
}

void
webhook_stop(struct webhook *webhook)
{
	outbox_stop(&webhook->outbox);
	buf_wipe(&webhook->key);
	buf_wipe(&webhook->token);
}
