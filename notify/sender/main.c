/*
 * A sender: the process that talks to one webhook, messenger or syslog collector. It blocks on one
 * message at a time. The core keeps the queue and the retries, so nothing is lost with it.
 */
#include "notify/sender/collector.h"
#include "notify/sender/post.h"
#include "notify/sender/telegram.h"

struct sender {
	struct child child;
	struct collector *collector; /* for syslog alone */
	char *url;
	struct telegram bot; /* for a messenger alone */
};

static void
pass_on(void *ctx, json_t *heard)
{
	const struct sender *sender = ctx;

	ipc_send(sender->child.core, (struct message){ MSG_HEARD, json_incref(heard) });
}

static void
set_up(struct sender *sender, json_t *setup)
{
	struct child_needs needs = { .network = true };
	const json_t *syslog = json_object_get(setup, "syslog");
	struct error err;

	if (syslog)
		sender->collector = collector_new(syslog, &needs, &err);
	else
		sender->url = post_prepare(setup, &needs, &err);
	if ((!sender->collector && !sender->url) || !child_confine(&sender->child, &needs, &err))
		child_fail(&sender->child, &err);
	if (json_object_get(setup, "telegram"))
		sender->bot = (struct telegram){ sender->url, pass_on, sender };
	child_ready(&sender->child, NULL);
}

static bool
deliver(const struct sender *sender, const struct message *message, int *status, struct error *err)
{
	size_t headers = json_get_int(message->fields, "headers", 0);

	if (message->type == MSG_SETTLE)
		return collector_confirm(sender->collector, err);
	if (sender->collector)
		return collector_send(sender->collector, message->payload, err);
	*status = post_send(&(struct post){ sender->url, slice_head(message->payload, headers),
	                                    slice_skip(message->payload, headers) },
	                    NULL, err);
	return *status != 0;
}

static void
on_message(void *ctx, struct message *message)
{
	struct sender *sender = ctx;
	struct error err;
	int status = 0;

	if (message->type == MSG_SETUP) {
		set_up(sender, message->fields);
		return;
	}
	if (sender->bot.url) {
		ipc_send(sender->child.core,
		         (struct message){ MSG_SENT, telegram_do(&sender->bot, message->fields,
		                                                 message->payload) });
		return;
	}

	bool sent = deliver(sender, message, &status, &err);
	json_t *fields = json_pack("{si so*}", "status", status, "problem",
	                           sent ? NULL : json_text(slice_of(err.text)));

	ipc_send(sender->child.core, (struct message){ MSG_SENT, fields });
}

int
main(UNUSED int argc, char **argv)
{
	struct sender sender = { .child = { .message = on_message, .ctx = &sender } };

	child_run(&sender.child, argv);
}
