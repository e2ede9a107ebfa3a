#include "base/alloc.h"
#include "base/file.h"
#include "notify/phone/private.h"

#define MAX_TOKEN_FILE 4096

json_int_t
phone_person(const struct phone *phone, size_t index)
{
	return strtoll(phone->approvers->children[index].key, NULL, 10);
}

void
phone_tell(struct phone *phone, const struct notice *notice, const char *link)
{
	autofree char *text =
	    xasprintf("%s%s%s", strcmp(notice->event, "drift") == 0 ? "Drift" : "Alert",
	              link ? "\n" : "", link ?: "");
	autofree char *quote = xasprintf("%s\n%s", notice->title, notice->text);

	for (size_t i = 0; i < phone->approvers->count; i++)
		outbox_add(&phone->speaker,
		           json_pack("{ss sI ss ss}", "event", notice->event, "to",
		                     phone_person(phone, i), "text", text, "quote", quote));
}

static json_t *
describe(void *ctx)
{
	const struct phone *phone = ctx;

	return json_pack("{ss sb}", "url", buf_str(&phone->url), "telegram", true);
}

/* An item from an earlier run may be for someone who has since been taken off the list. */
static bool
prepare(void *ctx, json_t *item, json_t *order, struct buf *payload)
{
	struct phone *phone = ctx;
	autofree char *to = xasprintf("%lld", (long long)json_get_int(item, "to", 0));

	if (json_object_get(item, "event") && !node_get(phone->approvers, to))
		return false;
	if (json_object_get(item, "heard")) {
		phone_obey(phone, json_object_get(item, "heard"));
		return false;
	}
	if (json_object_get(item, "request"))
		return card_prepare(phone, item, order, payload);
	json_object_update(order, item);
	return true;
}

static bool
on_ended(void *ctx, json_t *item, const json_t *answer)
{
	return json_object_get(item, "request") ? card_ended(ctx, item, answer)
	                                        : json_object_get(item, "listen") != NULL;
}

static bool
read_token(struct phone *phone, struct error *err)
{
	const struct config *config = phone->env.config;
	CLEANUP(buf_wipe) struct buf token = { 0 };
	struct error why;

	if (!file_read_text(config->telegram.token_file, MAX_TOKEN_FILE, &token, &why) ||
	    !telegram_url(&phone->url, config->telegram.api_root, buf_slice(&token),
	                  &config->upstream.secret, &config->credentials, &why))
		return node_error(config->telegram.node, err, "telegram: %s", why.text);
	phone->bot = xasprintf("%lld ", strtoll(buf_str(&token), NULL, 10));
	return true;
}

struct phone *
phone_open(const struct notify_env *env, struct error *err)
{
	static const struct outbox_handler speaking = { describe, prepare, on_ended };
	static const struct outbox_handler listening = { describe, prepare, on_ended, phone_heard };
	struct phone *phone = NEW(struct phone);

	*phone = (struct phone){
		.env = *env,
		.approvers = env->config->telegram.approvers,
		.speaker = { env->loop, env->store, "Telegram", &speaking, phone },
		.listener = { env->loop, env->store, "Telegram", &listening, phone },
		.cards = json_object(),
	};
	if (!read_token(phone, err) || !cards_load(phone, err) ||
	    !outbox_start(&phone->speaker, env->helpers, slice_of(phone->bot), err) ||
	    !outbox_start(&phone->listener, env->helpers, SLICE("listener"), err) ||
	    !cards_follow(phone, err)) {
		phone_close(phone);
		return NULL;
	}
	outbox_add(&phone->listener, json_pack("{sb}", "listen", true));
	return phone;
}

const struct outbox *
phone_outbox(const struct phone *phone)
{
	return &phone->speaker;
}

void
phone_close(struct phone *phone)
{
	struct voter *voter;

	if (!phone)
		return;
	LIST_FOREACH (voter, &phone->voters, link)
		voter->phone = NULL;
	if (phone->watcher.changed)
		approvals_unwatch(phone->env.approvals, &phone->watcher);
	outbox_stop(&phone->speaker);
	outbox_stop(&phone->listener);
	json_decref(phone->cards);
	buf_wipe(&phone->url);
	free(phone->bot);
	free(phone);
}
