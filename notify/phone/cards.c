/*
 * Keeps each approver's message about a request up to date. An item in the outbox only names the
 * request and the person; what to send is worked out at its turn, from the request as it is then.
 */
#include "approvals/show.h"
#include "base/alloc.h"
#include "base/crypto.h"
#include "base/text.h"
#include "notify/phone/private.h"

#define TABLE "phone.cards"
/* In bytes. With the heading and a reason, that stays under Telegram's 4,096 characters. */
#define MAX_QUOTE 2800
#define MAX_REASON 600
#define MAX_HEADING 500
#define CUT " [...]\n"
/* A button holds 64 bytes. */
#define DIGEST_SHOWN 48

static char *
key_of(const struct phone *phone, const json_t *item)
{
	return xasprintf("%s%s %lld", phone->bot, approval_text(item, "request"),
	                 (long long)json_get_int(item, "to", 0));
}

json_t *
card_find(const struct phone *phone, int64_t person, const char *member, int64_t number)
{
	const char *key;
	json_t *card;

	json_object_foreach (phone->cards, key, card)
		if (json_get_int(card, "to", -1) == person &&
		    json_get_int(card, member, -1) == number)
			return card;
	return NULL;
}

json_t *
card_button(const json_t *card, enum button button)
{
	return json_sprintf("%c:%s:%.*s", (char)button, approval_text(card, "request"),
	                    DIGEST_SHOWN, approval_text(card, "digest"));
}

/* NULL removes it. */
static void
save(struct phone *phone, const char *key, json_t *card)
{
	struct change change = { .persist = true };
	autobuf struct buf text = { 0 };

	if (card) {
		json_append(&text, card);
		change_put(&change, TABLE, slice_of(key), buf_slice(&text));
		json_object_set(phone->cards, key, card);
	} else {
		change_delete(&change, TABLE, slice_of(key));
		json_object_del(phone->cards, key);
	}
	store_commit(phone->env.store, &change, NULL, NULL);
}

static bool
is_pending(const json_t *approval)
{
	return strcmp(approval_text(approval, "state"), "pending") == 0;
}

static bool
needs_signature(const json_t *approval)
{
	return json_is_true(json_object_get(approval, "requireSignature"));
}

static void
write_heading(struct buf *out, const json_t *approval)
{
	const json_t *votes = json_object_get(approval, "votes");
	size_t warnings = json_array_size(json_object_get(approval, "warnings"));
	const char *state = approval_text(approval, "state");
	json_t *vote;
	size_t at;

	text_show(out, slice_of(approval_text(approval, "subject")));
	if (is_pending(approval))
		buf_puts(out, " asks for approval");
	else
		buf_printf(out, " asked: %s", strcmp(state, "sending") == 0 ? "approved" : state);
	if (strcmp(state, "denied") == 0 && json_object_get(approval, "approver"))
		buf_printf(out, " by %s", approval_text(approval, "approver"));
	if (is_pending(approval) && warnings > 0)
		buf_printf(out, ", with %zu warning%s", warnings, warnings > 1 ? "s" : "");
	json_array_foreach (votes, at, vote)
		buf_printf(out, "%s%s", at ? ", " : "\nApproved by ",
		           approval_text(vote, "approver"));
	if (json_object_get(approval, "granted"))
		buf_printf(out, "\nThat made the grant %s", approval_text(approval, "granted"));
	if (is_pending(approval) && json_get_int(approval, "quorum", 1) > 1)
		buf_printf(out, "\nIt takes %d approvers",
		           (int)json_get_int(approval, "quorum", 1));
	if (is_pending(approval) && needs_signature(approval))
		buf_puts(out, "\nIt takes a signature: use the console, or a terminal");
	text_clip(out, MAX_HEADING, CUT);
}

static void
write_change(struct buf *out, const json_t *approval)
{
	struct screen screen = { out };

	approval_show_gist(&screen, approval);
	approval_show_change(&screen, approval);
}

static void
write_quote(struct buf *out, const json_t *approval)
{
	const char *reason = json_get_str(approval, "reason") ?: json_get_str(approval, "waiting");
	autobuf struct buf change = { 0 };

	if (reason) {
		text_show(out, slice_of(reason));
		text_clip(out, MAX_REASON, CUT);
		buf_puts(out, "\n\n");
	}
	write_change(&change, approval);
	if (change.len > MAX_QUOTE) {
		buf_truncate(&change, 0);
		approval_show_gist(&(struct screen){ &change }, approval);
		text_clip(&change, MAX_QUOTE, CUT);
		buf_printf(&change, "\nThe whole change is in the file %s.txt.",
		           approval_text(approval, "id"));
	}
	buf_add(out, buf_slice(&change));
}

static json_t *
make_buttons(const json_t *card, const json_t *approval)
{
	json_t *rows = json_array();
	json_t *yes = json_pack("[[so]]", "Approve", card_button(card, BUTTON_APPROVE));

	if (json_object_get(approval, "alwaysCovers"))
		json_array_append_new(
		    yes, json_pack("[so]", "Always", card_button(card, BUTTON_ALWAYS)));
	if (is_pending(approval) && !needs_signature(approval))
		json_array_append(rows, yes);
	json_decref(yes);
	json_array_append_new(rows,
	                      json_pack("[[so] [so]]", "Deny", card_button(card, BUTTON_DENY),
	                                "Deny, and say why", card_button(card, BUTTON_EXPLAIN)));
	return rows;
}

static bool
prepare_question(const json_t *card, json_t *order)
{
	json_object_set_new(order, "asks", json_true());
	json_object_set_new(
	    order, "text",
	    json_sprintf("Why deny %s? Reply to this message.", approval_text(card, "request")));
	return card != NULL;
}

/* What is sent is noted in the item, for card_ended. */
bool
card_prepare(struct phone *phone, json_t *item, json_t *order, struct buf *payload)
{
	autofree char *key = key_of(phone, item);
	const json_t *card = json_object_get(phone->cards, key);
	struct error gone;
	json_auto_t *approval =
	    approvals_get(phone->env.approvals, approval_text(item, "request"), &gone);
	autobuf struct buf heading = { 0 };
	autobuf struct buf quote = { 0 };

	json_object_set(order, "to", json_object_get(item, "to"));
	if (json_object_get(item, "asks"))
		return prepare_question(card, order);
	if (!approval || (!card && !is_pending(approval)))
		return false;

	/* No button comes before the whole change has arrived. */
	write_change(payload, approval);
	if (is_pending(approval) && payload->len > MAX_QUOTE && !json_object_get(item, "filed") &&
	    !json_object_get(card, "filed")) {
		json_object_del(item, "shown");
		json_object_set_new(order, "file",
		                    json_sprintf("%s.txt", approval_text(approval, "id")));
		return true;
	}
	buf_truncate(payload, 0);
	write_heading(&heading, approval);
	write_quote(&quote, approval);
	json_object_set_new(item, "shown",
	                    json_sprintf("%.16s%.16s", sha256_hex(buf_slice(&heading)).text,
	                                 sha256_hex(buf_slice(&quote)).text));
	if (json_equal(json_object_get(item, "shown"), json_object_get(card, "shown")))
		return false;
	json_object_set(item, "digest", json_object_get(approval, "digest"));
	json_object_set_new(item, "last", json_boolean(!approval_is_open(approval)));
	json_object_set_new(order, "text", json_text(buf_slice(&heading)));
	json_object_set_new(order, "quote", json_text(buf_slice(&quote)));
	json_object_set(order, "replace", json_object_get(card, "message"));
	if (approval_is_open(approval))
		json_object_set_new(order, "buttons", make_buttons(item, approval));
	return true;
}

bool
card_ended(struct phone *phone, json_t *item, const json_t *answer)
{
	static const char *const kept[] = { "request", "to", "digest", "shown", "filed" };
	autofree char *key = key_of(phone, item);
	json_t *message = json_object_get(answer, "message");

	if (json_is_true(json_object_get(item, "last"))) {
		save(phone, key, NULL);
		return false;
	}
	if (!answer)
		return false;
	if (!json_object_get(item, "shown") && !json_object_get(item, "asks")) {
		json_object_set_new(item, "filed", json_true());
		return true;
	}

	json_auto_t *card = json_incref(json_object_get(phone->cards, key))
	                        ?: json_pack("{si sO*}", "v", 1, "message", message);

	if (json_object_get(item, "asks"))
		json_object_set(card, "question", message);
	for (size_t i = 0; i < COUNT(kept); i++)
		json_object_set(card, kept[i], json_object_get(item, kept[i]));
	save(phone, key, card);
	return false;
}

static void
refresh(struct phone *phone, const char *id, json_int_t person)
{
	outbox_add(&phone->speaker,
	           json_pack("{so so ss sI}", "event", json_sprintf("request %s", id), "topic",
	                     json_sprintf("%s %lld", id, person), "request", id, "to", person));
}

/* What a grant approves is never pending, and so gets no card. */
static void
on_changed(struct approvals_watcher *watcher, const json_t *approval)
{
	struct phone *phone = CONTAINER(watcher, struct phone, watcher);

	for (size_t i = 0; i < phone->approvers->count && !json_object_get(approval, "grant"); i++)
		refresh(phone, approval_text(approval, "id"), phone_person(phone, i));
}

static bool
refresh_open(void *ctx, struct slice summary, struct error *err)
{
	struct phone *phone = ctx;
	json_auto_t *approval = json_parse(summary, err);

	if (approval)
		on_changed(&phone->watcher, approval);
	return approval != NULL;
}

bool
cards_follow(struct phone *phone, struct error *err)
{
	const char *key;
	json_t *card;

	phone->watcher.changed = on_changed;
	approvals_watch(phone->env.approvals, &phone->watcher);
	json_object_foreach (phone->cards, key, card)
		refresh(phone, approval_text(card, "request"), json_get_int(card, "to", 0));
	return approvals_list(phone->env.store, refresh_open, phone, err);
}

static bool
load_card(void *ctx, struct slice key, struct slice value, struct error *err)
{
	json_t *card = json_parse(value, err);

	if (!card)
		return error_wrap(err, "a stored message to an approver is damaged");
	json_object_setn_new(ctx, key.ptr, key.len, card);
	return true;
}

bool
cards_load(struct phone *phone, struct error *err)
{
	return store_each(phone->env.store, TABLE, slice_of(phone->bot), load_card, phone->cards,
	                  err);
}
