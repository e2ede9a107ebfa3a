#include "notify/notify.h"

#include "approvals/review.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/text.h"
#include "notify/phone.h"
#include "notify/webhook.h"

#define MAX_TITLE 200
#define MAX_TEXT 500

struct notify {
	struct notify_env env;
	struct approvals_watcher watcher;
	char *console;
	struct phone *phone; /* or NULL */
	size_t count;
	struct webhook webhooks[];
};

/* Redacted, safe to show, and short enough for a phone; a cut is marked. */
static char *
tidy(const struct notify *notify, const char *text, size_t limit)
{
	autobuf struct buf redacted = { 0 };
	struct buf shown = { 0 };

	redact_text(notify->env.redactor, &redacted, slice_of(text));
	text_show_lines(&shown, buf_slice(&redacted));
	text_clip(&shown, limit, " [...]");
	return buf_take(&shown);
}

void
notify_send(struct notify *notify, const struct notice *notice)
{
	if (!notify)
		return;

	autofree char *title = tidy(notify, notice->title, MAX_TITLE);
	autofree char *text = tidy(notify, notice->text, MAX_TEXT);
	autofree char *link =
	    xasprintf("%s/#/%s", notify->console, notice->page ? notice->page : "");
	struct notice safe = *notice;

	safe.title = title;
	safe.text = text;
	for (size_t i = 0; i < notify->count; i++) {
		struct webhook *webhook = &notify->webhooks[i];

		if (webhook_wants(webhook->config, notice->event))
			outbox_add(&webhook->outbox,
			           post_make(webhook->config->format, &safe,
			                     store_gateway(notify->env.store), link));
	}
	/* The phone shows requests in full, by itself. */
	if (notify->phone && !slice_starts(slice_of(notice->event), "approval."))
		phone_tell(notify->phone, &safe, link_for_phone(link));
}

/* Only their codes: a warning's own text can quote a URL, and a URL can be a secret. */
static void
list_warnings(const json_t *approval, json_t *codes, struct buf *text)
{
	json_auto_t *seen = json_object();
	json_t *warning;
	size_t at;

	json_array_foreach (json_object_get(approval, "warnings"), at, warning) {
		const char *code = json_get_str(warning, "code");

		if (json_object_get(seen, code))
			continue;
		json_object_set_new(seen, code, json_true());
		json_array_append_new(codes, json_string(code));
		buf_puts(text, at == 0 ? "Warnings: " : ", ");
		for (size_t i = 0; code[i]; i++)
			buf_putc(text, (char)(code[i] == '_' ? ' ' : code[i]));
	}
	buf_puts(text, at > 0 ? ".\n" : "");
}

static void
on_changed(struct approvals_watcher *watcher, const json_t *approval)
{
	static const char *const copied[] = { "id",     "state",  "subject",
		                              "method", "effect", "expiresAt" };
	struct notify *notify = CONTAINER(watcher, struct notify, watcher);
	const char *id = json_get_str(approval, "id");
	const char *state = json_get_str(approval, "state");
	const char *subject = json_get_str(approval, "subject");
	bool asking = strcmp(state, "pending") == 0 &&
	              json_array_size(json_object_get(approval, "votes")) == 0;

	if (!asking && approval_is_open(approval))
		return;
	/* A host or a tool that is always allowed is no news. */
	if (json_object_get(approval, "grant") && !json_object_get(approval, "scope"))
		return;

	json_t *codes = json_array();
	json_t *brief = json_pack("{so}", "warnings", codes);
	json_auto_t *details = json_pack("{so}", "approval", brief);
	autofree char *event = xasprintf("approval.%s", state);
	autofree char *page = xasprintf("approvals/%s", id);
	autofree char *title = asking ? xasprintf("%s asks for approval (%s)", subject, id)
	                              : xasprintf("Request %s of %s: %s", id, subject, state);
	autobuf struct buf text = { 0 };

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(brief, copied[i], json_object_get(approval, copied[i]));
	list_warnings(approval, codes, &text);
	buf_puts(&text, json_get_str(approval, "summary"));
	notify_send(notify, &(struct notice){ event, title, buf_str(&text), page,
	                                      asking ? json_array_size(codes) > 0
	                                             : strcmp(state, "unknown") == 0,
	                                      details });
}

static char *
console_url(const struct notify_env *env)
{
	struct slice given = slice_of(env->config->notifications.console_url);

	if (!given.ptr)
		return xstrdup(env->console_origin);
	return slice_dup(slice_head(given, given.len - slice_ends(given, "/")));
}

void
notify_close(struct notify *notify)
{
	if (!notify)
		return;
	approvals_unwatch(notify->env.approvals, &notify->watcher);
	for (size_t i = 0; i < notify->count; i++)
		webhook_stop(&notify->webhooks[i]);
	phone_close(notify->phone);
	free(notify->console);
	free(notify);
}

static bool
prune_notices(const struct notify *notify, struct error *err)
{
	json_auto_t *prefixes =
	    json_pack("[s*]", notify->phone ? phone_outbox(notify->phone)->prefix : NULL);

	for (size_t i = 0; i < notify->count; i++)
		json_array_append_new(prefixes, json_string(notify->webhooks[i].outbox.prefix));
	return outbox_prune(notify->env.store, prefixes, err);
}

struct notify *
notify_open(const struct notify_env *env, struct error *err)
{
	const struct notifications_config *config = &env->config->notifications;

	struct notify *notify =
	    xcalloc(1, sizeof(*notify) + config->count * sizeof(struct webhook));

	notify->env = *env;
	notify->console = console_url(env);
	notify->watcher.changed = on_changed;
	approvals_watch(env->approvals, &notify->watcher);
	for (size_t i = 0; i < config->count; i++) {
		struct webhook *webhook = &notify->webhooks[notify->count++];

		webhook->config = &config->webhooks[i];
		if (!webhook_start(webhook, env, err)) {
			notify_close(notify);
			return NULL;
		}
	}
	if ((env->config->telegram.node && (notify->phone = phone_open(env, err)) == NULL) ||
	    !prune_notices(notify, err)) {
		notify_close(notify);
		return NULL;
	}
	return notify;
}
