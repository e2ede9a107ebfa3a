#include "notify/sender/telegram.h"

#include <poll.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "base/text.h"
#include "notify/sender/post.h"

#define POLL_SECONDS 25
#define MAX_UPDATES 20
#define MIN_POLL_MS 200
#define MAX_HEARD 1200
#define MAX_PRESS_ANSWER 190

static json_t *
clipped(const json_t *object, const char *key, size_t limit)
{
	return json_text(slice_head(slice_of(json_get_str(object, key) ?: ""), limit));
}

static json_int_t
number_at(const json_t *object, const char *path)
{
	return MAX(json_integer_value(json_at(object, path)), 0);
}

/* Returns the outcome, and sets *result to a new reference if all went well. */
static json_t *
send_post(const struct telegram *bot, const char *method, struct post post, json_t **result)
{
	autofree char *url = xasprintf("%s%s", bot->url, method);
	autobuf struct buf text = { 0 };
	struct error err;

	post.url = url;
	/* Such a URL is on loopback, and a proxy would read the token in it. */
	post.direct = slice_starts(slice_of(url), "http:");

	int status = post_send(&post, &text, &err);
	json_auto_t *answer = status ? json_parse(buf_slice(&text), &err) : NULL;

	if (json_is_true(json_object_get(answer, "ok"))) {
		*result = json_incref(json_object_get(answer, "result"));
		return json_pack("{si sI}", "status", 200, "message",
		                 number_at(*result, "message_id"));
	}
	/* Such as a portal's sign-in page, which passes. */
	if (status / 100 == 2) {
		status = 0;
		error_set(&err, "its answer is not the Bot API's");
	}

	json_t *problem = status == 0 ? json_text(slice_of(err.text))
	                  : json_get_str(answer, "description")
	                      ? clipped(answer, "description", MAX_HEARD)
	                      : NULL;

	return json_pack("{si so* sI}", "status", status, "problem", problem, "pause",
	                 MIN(number_at(answer, "parameters.retry_after"), INT32_MAX) * SECOND_MS);
}

/* Takes params. */
static json_t *
call(const struct telegram *bot, const char *method, json_t *params, json_t **result)
{
	autobuf struct buf body = { 0 };
	long waits = (long)json_get_int(params, "timeout", 0);

	json_append(&body, params);
	json_decref(params);
	return send_post(bot, method,
	                 (struct post){ NULL, SLICE("Content-Type: application/json\n"),
	                                buf_slice(&body), waits },
	                 result);
}

static void
hear(const struct telegram *bot, const json_t *update)
{
	const json_t *press = json_object_get(update, "callback_query");
	const json_t *message = json_object_get(press ?: update, "message");
	json_int_t from = number_at(press ?: message, "from.id");
	bool direct = from == number_at(message, "chat.id") &&
	              !json_object_get(message, "forward_origin") &&
	              !json_object_get(message, "forward_date");
	json_auto_t *heard =
	    json_pack("{sI sb sI so so*}", "from", from, "direct", direct, "message",
	              number_at(message, press ? "message_id" : "reply_to_message.message_id"),
	              "text", clipped(press ?: message, press ? "data" : "text", MAX_HEARD),
	              "press", press ? clipped(press, "id", MAX_HEARD) : NULL);

	if (from > 0)
		bot->heard(bot->ctx, heard);
}

/* The next call confirms these updates. One that comes again after a crash finds its work done. */
static json_t *
await_updates(struct telegram *bot)
{
	int64_t started = clock_steady();
	json_auto_t *updates = NULL;
	json_t *outcome = call(bot, "getUpdates",
	                       json_pack("{sI si si s[ss]}", "offset", (json_int_t)bot->next_update,
	                                 "timeout", POLL_SECONDS, "limit", MAX_UPDATES,
	                                 "allowed_updates", "message", "callback_query"),
	                       &updates);
	json_t *update;
	size_t at;

	json_array_foreach (updates, at, update) {
		bot->next_update = MIN(number_at(update, "update_id"), INT64_MAX - 1) + 1;
		hear(bot, update);
	}
	/* All is confirmed, and after a quiet week Telegram numbers its updates anew. */
	if (updates && json_array_size(updates) == 0)
		bot->next_update = 0;
	/* A server that does not wait must not make this spin. */
	if (json_array_size(updates) == 0 && clock_steady() - started < MIN_POLL_MS)
		poll(NULL, 0, MIN_POLL_MS);
	return outcome;
}

/* Telegram counts in these. */
static json_int_t
utf16_length(struct slice text)
{
	json_int_t units = 0;
	uint32_t point = 0;

	for (size_t step; (step = utf8_decode(text, &point)) > 0; text = slice_skip(text, step))
		units += point > 0xffff ? 2 : 1;
	return units;
}

static json_t *
make_keyboard(const json_t *rows)
{
	json_t *keyboard = json_array();
	json_t *row, *button;
	size_t at, in_row;

	json_array_foreach (rows, at, row) {
		json_t *keys = json_array();

		json_array_foreach (row, in_row, button)
			json_array_append_new(
			    keys, json_pack("{sO sO}", "text", json_array_get(button, 0),
			                    "callback_data", json_array_get(button, 1)));
		json_array_append_new(keyboard, keys);
	}
	return json_pack("{so}", "inline_keyboard", keyboard);
}

/* In a `code` entity, Telegram makes no link of an address, a name or a /command. */
static json_t *
make_message(const json_t *order)
{
	struct slice own = json_slice(json_object_get(order, "text"));
	struct slice quote = slice_trim(json_slice(json_object_get(order, "quote")));
	const json_t *buttons = json_object_get(order, "buttons");
	json_t *params = json_pack(
	    "{sO so s{sb}}", "chat_id", json_object_get(order, "to"), "text",
	    json_sprintf("%.*s%s%.*s", SLICE_ARG(own), quote.len ? "\n\n" : "", SLICE_ARG(quote)),
	    "link_preview_options", "is_disabled", true);

	if (quote.len > 0)
		json_object_set_new(params, "entities",
		                    json_pack("[{ss sI sI}]", "type", "code", "offset",
		                              utf16_length(own) + 2, "length",
		                              utf16_length(quote)));
	if (buttons)
		json_object_set_new(params, "reply_markup", make_keyboard(buttons));
	else if (json_object_get(order, "asks"))
		json_object_set_new(params, "reply_markup", json_pack("{sb}", "force_reply", true));
	json_object_set(params, "message_id", json_object_get(order, "replace"));
	return params;
}

json_t *
telegram_do(struct telegram *bot, const json_t *order, struct slice payload)
{
	json_t *press = json_object_get(order, "press");
	json_t *file = json_object_get(order, "file");
	json_auto_t *result = NULL;

	if (json_object_get(order, "listen"))
		return await_updates(bot);
	if (press)
		return call(bot, "answerCallbackQuery",
		            json_pack("{sO so}", "callback_query_id", press, "text",
		                      clipped(order, "text", MAX_PRESS_ANSWER)),
		            &result);
	if (!file)
		return call(bot,
		            json_object_get(order, "replace") ? "editMessageText" : "sendMessage",
		            make_message(order), &result);

	json_auto_t *form = json_pack(
	    "{so sO}", "chat_id", json_sprintf("%lld", number_at(order, "to")), "document", file);

	return send_post(bot, "sendDocument",
	                 (struct post){ .body = payload,
	                                .more_seconds = POLL_SECONDS,
	                                .form = form,
	                                .file_field = "document" },
	                 &result);
}

char *
telegram_name(const struct telegram *bot, struct error *err)
{
	json_auto_t *user = NULL;
	json_auto_t *outcome = call(bot, "getMe", json_object(), &user);

	if (json_get_str(user, "username"))
		return xstrdup(json_get_str(user, "username"));
	if (json_get_int(outcome, "status", 0) == 0)
		error_set(err, "cannot reach Telegram: %s", json_get_str(outcome, "problem"));
	else
		error_set(err, "Telegram does not know that token; copy it again from @BotFather");
	return NULL;
}
