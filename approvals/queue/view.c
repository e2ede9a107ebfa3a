/* Requests as an approver reads them: one, the open ones, or a page of all. */
#include <ctype.h>
#include <sys/param.h>

#include "approvals/queue/queue.h"
#include "base/clock.h"

/* People type ids from a phone's screen. */
static void
tidy_id(const char *typed, struct buf *id)
{
	for (size_t i = 0; typed[i] && id->len < 2 * APPROVAL_ID_SIZE; i++) {
		if (typed[i] == '-' || isspace((unsigned char)typed[i]))
			continue;
		if (id->len == APPROVAL_ID_SIZE / 2 - 1)
			buf_putc(id, '-');
		buf_putc(id, (char)tolower((unsigned char)typed[i]));
	}
}

struct listing {
	struct store *store;
	approval_item_fn *each;
	void *ctx;
	bool all;
	uint64_t seen, first, end; /* it lists those from first up to end */
	char *oldest;
};

static bool
list_one(void *ctx, UNUSED struct slice order, struct slice id, struct error *err)
{
	struct listing *listing = ctx;
	uint64_t place = listing->seen++;

	if (place < listing->first || place >= listing->end)
		return true;

	json_auto_t *summary = stored_get_summary(listing->store, id, err);
	autobuf struct buf text = { 0 };

	if (!summary)
		return false;
	if (!listing->all && !approval_is_open(summary))
		return true;
	if (place > 0 && place == listing->first &&
	    !slice_copy(id, listing->oldest, APPROVAL_ID_SIZE))
		return stored_damaged("request", id, err);
	json_object_del(summary, "result");
	json_append(&text, summary);
	return listing->each(listing->ctx, buf_slice(&text), err);
}

bool
approvals_list(struct store *store, approval_item_fn *each, void *ctx, struct error *err)
{
	struct listing listing = { store, each, ctx, .end = UINT64_MAX };

	return store_each(store, TABLE_LIVE, SLICE(""), list_one, &listing, err);
}

struct search {
	const char *id; /* or NULL, for the end */
	uint64_t place;
	bool found;
};

static bool
search_one(void *ctx, UNUSED struct slice order, struct slice id, UNUSED struct error *err)
{
	struct search *search = ctx;

	search->found |= slice_is(id, search->id);
	search->place += !search->found;
	return true;
}

bool
approvals_page(struct store *store, struct approvals_page *page, approval_item_fn *each, void *ctx,
               struct error *err)
{
	autobuf struct buf before = { 0 };

	tidy_id(page->before ?: "", &before);

	struct search search = { before.data };

	if (!store_each(store, TABLE_ALL, SLICE(""), search_one, &search, err))
		return false;
	if (page->before && !search.found)
		return stored_not_found(slice_of(page->before), err);

	struct listing listing = { store,
		                   each,
		                   ctx,
		                   .all = true,
		                   .first = search.place - MIN(search.place, page->limit),
		                   .end = search.place,
		                   .oldest = page->earlier };

	return store_each(store, TABLE_ALL, SLICE(""), list_one, &listing, err);
}

json_t *
held_view(const struct held *held)
{
	json_t *view = json_copy(held->summary);
	struct error why;

	json_object_update_missing(view, held->shown);
	if (held->state != STATE_PENDING)
		return view;
	quorum_describe(held->queue, view);

	struct approval_rule rule = quorum_rule(held->queue, held->summary);
	bool grantable = grant_possible(held, SECOND_MS, &why);

	json_object_set_new(view, "grantable", json_boolean(grantable));
	json_object_set_new(view, "minterMayApprove", json_boolean(rule.minter_may_approve));
	if (grantable) {
		json_object_set_new(view, "grantCovers", grant_describe(held->summary));
		json_object_set_new(view, "maxGrantMs", json_integer(rule.max_grant));
	}
	if (lasting_possible(held, &why)) {
		json_auto_t *terms = lasting_terms(held);

		json_object_set_new(view, "alwaysCovers",
		                    lasting_describe(terms, by_stranger(held->summary)));
	}
	return view;
}

json_t *
approvals_get(struct approvals *queue, const char *id, struct error *err)
{
	autobuf struct buf tidy = { 0 };

	tidy_id(id, &tidy);

	const struct held *held = held_find(queue, buf_str(&tidy));

	if (held && held->state != STATE_NEW && held->shown)
		return held_view(held);

	json_auto_t *view = stored_get_summary(queue->env.store, buf_slice(&tidy), err);
	json_t *shown = view ? stored_get_shown(queue->env.store, buf_slice(&tidy), err) : NULL;

	if (!shown)
		return NULL;
	json_object_update_missing_new(view, shown);
	return TAKE(view);
}
