/* The orders that go to the messenger, and what is heard, are in notify/sender/telegram.h. */
#pragma once

#include "approvals/review.h"
#include "config/config.h"
#include "notify/outbox.h"
#include "notify/phone.h"

/* A button's data is one of these letters, a colon, and what it is about. */
enum button {
	BUTTON_APPROVE = 'a',
	BUTTON_ALWAYS = 'w',
	BUTTON_DENY = 'd',
	BUTTON_EXPLAIN = 'r',
	BUTTON_LOCKDOWN = 'l',
};

/* A vote that is being counted. */
struct voter {
	struct phone *phone; /* NULL once that is closed */
	json_t *heard;
	LIST_ENTRY(voter) link;
};

struct phone {
	struct notify_env env;
	const struct node *approvers;
	struct buf url;
	char *bot; /* its number and a space. It lasts when its token is replaced */
	struct outbox speaker;
	struct outbox listener; /* a process of its own, since it blocks */
	struct approvals_watcher watcher;

	/*
	 * A card is one open request in one person's chat. By "BOT ID PERSON": {request, to,
	 * digest, message, shown, filed?, question?}. shown is a hash of its text, filed says that
	 * the change went as a file, and question is the message that asks for a denial's reason.
	 */
	json_t *cards;
	char lockdown_offer[sizeof("l:") + 16]; /* the data of the one button that starts it */
	struct bucket strangers;
	LIST_HEAD(, voter) voters;
};

/* phone.c: the id of the approver at that place in the list. */
json_int_t phone_person(const struct phone *phone, size_t index);

/* cards.c. These two serve the outbox, for the items that have a `request`. */
bool card_prepare(struct phone *phone, json_t *item, json_t *order, struct buf *payload);
bool card_ended(struct phone *phone, json_t *item, const json_t *answer);
MUST_USE bool cards_load(struct phone *phone, struct error *err);
/* Shows what came or ended while the daemon was down, and from now on every change. */
MUST_USE bool cards_follow(struct phone *phone, struct error *err);
/* That person's card whose `message` or `question` has this number, borrowed; or NULL. */
json_t *card_find(const struct phone *phone, int64_t person, const char *member, int64_t number);
/* A new string. */
json_t *card_button(const json_t *card, enum button button);

/* heard.c. phone_obey is for an item that phone_heard has put off. */
void phone_obey(struct phone *phone, const json_t *heard);
void phone_heard(void *ctx, const json_t *heard);
