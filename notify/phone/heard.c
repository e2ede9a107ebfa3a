/* What people send to the bot. Only a listed approver, in their own chat with it, is obeyed. */
#include "approvals/show.h"
#include "approvals/signature.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/random.h"
#include "notify/phone/private.h"
#include "scopes/lockdown.h"

#define REASON_STALE_PRESS "stale_press"
#define HELP                                                                                 \
	"Requests, drift and alerts arrive here. /lockdown stops the agent and refuses all " \
	"changes."

static const struct rate strangers_answered = { 3, MINUTE_MS };

static json_int_t
person_of(const json_t *heard)
{
	return json_get_int(heard, "from", 0);
}

static char *
account_of(const json_t *heard)
{
	return xasprintf("telegram:%lld", person_of(heard));
}

static void
answer(struct phone *phone, const json_t *heard, const char *text)
{
	outbox_add_next(&phone->speaker, json_pack("{sI sO* so}", "to", person_of(heard), "press",
	                                           json_object_get(heard, "press"), "text",
	                                           json_text(slice_of(text))));
}

static void
record_refusal(const struct phone *phone, const json_t *heard, const char *reason, const char *why)
{
	autofree char *account = account_of(heard);
	autobuf struct buf members = { 0 };

	emit_str(&members, "peer", account);
	emit_str(&members, "reason", reason);
	emit_str(&members, "message", why);
	store_append_anonymous(phone->env.store, reason, buf_slice(&members));
}

static void
refuse(struct phone *phone, const json_t *heard, const char *reason, const char *why)
{
	record_refusal(phone, heard, reason, why);
	answer(phone, heard, why);
}

static void
on_voted(void *ctx, const json_t *approval, const struct error *err)
{
	autofree struct voter *voter = ctx;
	json_auto_t *heard = voter->heard;

	if (!voter->phone)
		return;
	LIST_REMOVE(voter, link);
	if (err)
		refuse(voter->phone, heard, *err->reason ? err->reason : REASON_STALE_PRESS,
		       err->text);
	else if (strcmp(approval_text(approval, "state"), "denied") == 0)
		answer(voter->phone, heard, "Denied.");
	else
		answer(voter->phone, heard, "Your vote is counted.");
}

static void
vote(struct phone *phone, const json_t *heard, const json_t *card, struct ballot ballot)
{
	autofree char *account = account_of(heard);
	struct voter *voter = NEW(struct voter);

	*voter = (struct voter){ phone, json_deep_copy(heard) };
	LIST_INSERT_HEAD(&phone->voters, voter, link);
	ballot.via = account;
	ballot.digest = approval_text(card, "digest");
	approvals_vote(phone->env.approvals, approval_text(card, "request"), &ballot, on_voted,
	               voter);
}

/* A slip of the finger must not start it, and neither must an old press that is sent again. */
static void
offer_lockdown(struct phone *phone, const json_t *heard)
{
	char *offer = phone->lockdown_offer;

	offer[0] = BUTTON_LOCKDOWN;
	offer[1] = ':';
	random_name(&offer[2], sizeof(phone->lockdown_offer) - 2);
	outbox_add_next(
	    &phone->speaker,
	    json_pack("{sI ss s[[[ss]]]}", "to", person_of(heard), "text",
	              "A lockdown ends turns, pauses jobs and refuses all changes. Only an "
	              "admin, on the host, can lift it.",
	              "buttons", "Start a lockdown", offer));
}

static bool
is_button_of(const json_t *card, const char *data)
{
	static const char on_cards[] = { BUTTON_APPROVE, BUTTON_ALWAYS, BUTTON_DENY, BUTTON_EXPLAIN,
		                         '\0' };
	json_auto_t *expected = card && *data && strchr(on_cards, *data)
	                            ? card_button(card, (enum button) * data)
	                            : NULL;

	return expected && slice_is(json_slice(expected), data);
}

static void
on_press(struct phone *phone, const json_t *heard, const char *name)
{
	const char *data = approval_text(heard, "text");
	const json_t *card =
	    card_find(phone, person_of(heard), "message", json_get_int(heard, "message", 0));

	if (*data && strcmp(data, phone->lockdown_offer) == 0) {
		*phone->lockdown_offer = '\0';
		answer(phone, heard,
		       phone->env.lock_down(phone->env.ctx, name) ? "Locked down."
		                                                  : "There is a lockdown already.");
	} else if (!is_button_of(card, data)) {
		refuse(phone, heard, REASON_STALE_PRESS, "That button is no longer in use.");
	} else if (*data == BUTTON_ALWAYS && tokens_locked_down(phone->env.tokens)) {
		refuse(phone, heard, "lockdown",
		       "Nothing is allowed for always during a lockdown.");
	} else if (*data == BUTTON_EXPLAIN) {
		answer(phone, heard, "");
		outbox_add_next(&phone->speaker,
		                json_pack("{sI ss sb}", "to", person_of(heard), "request",
		                          approval_text(card, "request"), "asks", true));
	} else {
		vote(phone, heard, card,
		     (struct ballot){ .approve = *data != BUTTON_DENY,
		                      .user = name,
		                      .grant_ms = *data == BUTTON_ALWAYS ? GRANT_ALWAYS : 0 });
	}
}

static void
on_text(struct phone *phone, const json_t *heard, const char *name)
{
	const char *text = approval_text(heard, "text");
	const json_t *card =
	    card_find(phone, person_of(heard), "question", json_get_int(heard, "message", 0));

	if (slice_starts(slice_of(text), "/lockdown"))
		offer_lockdown(phone, heard);
	else if (card)
		vote(phone, heard, card, (struct ballot){ .user = name, .reason = text });
	else
		answer(phone, heard, HELP);
}

/* Answers are rationed, so that strangers cannot use up what Telegram lets the bot send. */
static void
on_stranger(struct phone *phone, const json_t *heard)
{
	autofree char *text =
	    xasprintf("You are no approver here. Your id is %lld.", person_of(heard));

	record_refusal(phone, heard, REASON_NOT_APPROVER, "telegram.approvers does not list them");
	if (json_is_true(json_object_get(heard, "direct")) &&
	    bucket_take(&phone->strangers, strangers_answered, clock_steady()))
		answer(phone, heard, text);
}

static const char *
name_of(const struct phone *phone, const json_t *heard)
{
	autofree char *person = xasprintf("%lld", person_of(heard));
	const struct node *listed = node_get(phone->approvers, person);

	return listed ? listed->text : NULL;
}

void
phone_obey(struct phone *phone, const json_t *heard)
{
	(json_object_get(heard, "press") ? on_press : on_text)(phone, heard, name_of(phone, heard));
}

/* An answer can overtake the news of what number its message was given. */
static bool
may_be_early(const struct phone *phone, const json_t *heard)
{
	int64_t message = json_get_int(heard, "message", 0);

	return message > 0 && strcmp(approval_text(heard, "text"), phone->lockdown_offer) != 0 &&
	       !card_find(phone, person_of(heard), "message", message) &&
	       !card_find(phone, person_of(heard), "question", message);
}

void
phone_heard(void *ctx, const json_t *heard)
{
	struct phone *phone = ctx;

	if (!name_of(phone, heard))
		on_stranger(phone, heard);
	else if (!json_is_true(json_object_get(heard, "direct")))
		record_refusal(phone, heard, REASON_STALE_PRESS,
		               "it was forwarded, or sent in a group");
	else if (may_be_early(phone, heard))
		outbox_add(&phone->speaker, json_pack("{so}", "heard", json_deep_copy(heard)));
	else
		phone_obey(phone, heard);
}
