/*
 * Telegram's Bot API. The core speaks only in these orders, which any messenger could take:
 *
 *   {listen}             Wait a while for what people send. Each thing is heard as {from, direct,
 *                        message, text, press?}. `direct` is false in a group and for what was
 *                        forwarded; `message` is the one that was pressed or replied to, or 0; and
 *                        for a press, `text` is the button's data.
 *   {press, text}        Answer a press.
 *   {to, file}           Send the payload as a file of that name.
 *   {to, text, quote?}   Send a message, in which nothing is markup, and nothing in `quote` a link.
 *                        With `buttons`, rows of [label, data]; with `asks`, as a question; with
 *                        `replace`, in place of that message.
 */
#pragma once

#include "base/json.h"

/* Set the first three, and zero the rest. */
struct telegram {
	const char *url; /* from telegram_url */
	void (*heard)(void *ctx, json_t *heard);
	void *ctx;
	int64_t next_update;
};

/*
 * A new {status, problem?, pause?, message?}: the HTTP status or 0, the milliseconds to wait before
 * another try, and the number of the message that was sent.
 */
MUST_USE json_t *telegram_do(struct telegram *bot, const json_t *order, struct slice payload);
/* The bot's user name, which the caller frees. */
MUST_USE char *telegram_name(const struct telegram *bot, struct error *err);
