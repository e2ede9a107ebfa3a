/* When to look: on the timer, on the gateway's events, and once a call has settled. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/scan.h"
#include "history/history.h"
#include "history/state.h"

/* Events come in bursts, and each look costs the gateway a connection. */
#define SPACING_MS SECOND_MS

static bool
claim_awaits_sweep(const struct history *history, int64_t now)
{
	const struct claim *claim;

	TAILQ_FOREACH (claim, &history->claims, link)
		if (claim->settled < now && claim->settled >= history->last_sweep)
			return true;
	return false;
}

void
history_tick(struct history *history)
{
	int64_t now = clock_steady();
	const char *target;
	json_t *unused;

	if (history->looking == 0)
		json_object_clear(history->answered);
	if (history->stopped || history->sweeps > 0 || now < history->next_due)
		return;
	if (now >= history->next_sweep || claim_awaits_sweep(history, now)) {
		history->next_due = now + SPACING_MS;
		history_refresh(history, NULL, NULL);
	}
	json_object_foreach (history->due, target, unused) {
		history->next_due = now + SPACING_MS;
		look_now(history, target);
	}
	json_object_clear(history->due);
}

/* The gateway tells of no change to a file, but a turn is when memory is written. */
static void
turn_ended(struct history *history, struct slice payload)
{
	static const char *const files[] = { "MEMORY.md", "USER.md" };
	struct slice key = scan_plain(scan_get(payload, "sessionKey")), agent;

	if (!slice_starts(key, "agent:"))
		return;
	key = slice_skip(key, strlen("agent:"));
	slice_split(&key, ':', &agent);
	for (size_t i = 0; i < COUNT(files); i++) {
		autofree char *resource = xasprintf("%.*s/%s", SLICE_ARG(agent), files[i]);

		if (json_object_get(history->live, resource))
			json_object_set_new(history->due, resource, json_true());
	}
}

void
history_event(struct history *history, struct slice name, struct slice payload)
{
	if (slice_is(name, "connect"))
		history->next_sweep = history->next_due = 0;
	else if (slice_is(name, "config.changed"))
		json_object_set_new(history->due, CONFIG_RESOURCE, json_true());
	else if (slice_is(name, "cron") && !scan_string_is(scan_get(payload, "action"), "started"))
		json_object_set_new(history->due, LOOK_JOBS, json_true());
	else if (slice_is(name, "chat") && scan_string_is(scan_get(payload, "state"), "final"))
		turn_ended(history, payload);
}
