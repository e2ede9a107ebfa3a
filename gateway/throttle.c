#include "gateway/throttle.h"

#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/units.h"
#include "policies/rates.h"
#include "scopes/tokens.h"

#define SLOTS 1024
#define PROBES 16
#define MIB ((size_t)1 << 20)
#define ALERT_MS HOUR_MS
/* About what the store adds to a record: its hash, number, time and kind. */
#define RECORD_OVERHEAD 128

struct slot {
	uint64_t key;
	struct bucket bucket;
	/* For RATE_LOG alone. */
	size_t unpaid; /* bytes that are yet to be taken from the bucket */
	int64_t next_alert;
};

struct throttle {
	const struct policy *policy;
	struct store *store;
	struct alerts alerts;
	/* Apart, so that strangers cannot crowd out the subjects. */
	struct slot subjects[SLOTS];
	struct slot peers[SLOTS];
};

/* One limit on one subject or peer. */
struct limit {
	struct slot *table;
	struct slice who;
	struct slice what;
	struct rate rate;
};

/*
 * A full bucket is the same as none, so its slot is free. Where none is free, a slot is shared:
 * overload makes limits stricter, never looser.
 */
static struct slot *
slot_for(const struct limit *limit, int64_t now)
{
	uint32_t who = slice_hash(limit->who);
	uint32_t what = slice_hash(limit->what);
	uint64_t key = (uint64_t)who << 32 | what;
	struct slot *spare = NULL;

	for (uint32_t i = 0; i < PROBES; i++) {
		struct slot *slot = &limit->table[((who ^ what) + i) % SLOTS];

		if (slot->key == key)
			return slot;
		if (bucket_full(&slot->bucket, now) && (!spare || slot->unpaid < spare->unpaid))
			spare = slot;
	}
	if (!spare)
		return &limit->table[(who ^ what) % SLOTS];
	*spare = (struct slot){ key };
	return spare;
}

static bool
has_room(const struct limit *limit, struct slot *slot, int64_t now, struct error *err)
{
	int64_t wait = bucket_wait(&slot->bucket, limit->rate, now);

	if (wait == 0)
		return true;
	error_as(err, REASON_RATE_LIMITED,
	         "%.*s is over its rate limit for %.*s, %d in %s; try again in %s, or change "
	         "`rates` in the policy",
	         SLICE_ARG(limit->who), SLICE_ARG(limit->what), (int)limit->rate.count,
	         duration_format(limit->rate.period_ms).text,
	         duration_format(wait + SECOND_MS - wait % SECOND_MS).text);
	err->retry_ms = wait;
	return false;
}

static bool
take(const struct limit *limit, struct slot *slot, int64_t now, struct error *err)
{
	return has_room(limit, slot, now, err) && bucket_take(&slot->bucket, limit->rate, now);
}

typedef bool limit_fn(const struct limit *limit, struct slot *slot, int64_t now, struct error *err);

/* What has no rate takes no slot. */
static bool
enforce(const struct limit *limit, limit_fn *apply, struct error *err)
{
	if (limit->rate.count == 0)
		return true;
	int64_t now = clock_rough();
	return apply(limit, slot_for(limit, now), now, err);
}

static struct limit
subject_limit(struct throttle *throttle, const char *subject, struct slice what)
{
	return (struct limit){ throttle->subjects, slice_of(subject), what,
		               rate_of(throttle->policy->rates, subject, what) };
}

static bool
each_limit(struct throttle *throttle, const char *subject, const char *effects, limit_fn *apply,
           struct error *err)
{
	struct slice rest = slice_of(effects);
	struct slice what = SLICE(RATE_CALLS);

	do {
		struct limit limit = subject_limit(throttle, subject, what);

		if (!enforce(&limit, apply, err))
			return false;
	} while (slice_split(&rest, ' ', &what));
	return true;
}

bool
throttle_call(struct throttle *throttle, const char *subject, const char *effects,
              struct error *err)
{
	return each_limit(throttle, subject, effects, has_room, err) &&
	       each_limit(throttle, subject, effects, take, err);
}

bool
throttle_token(struct throttle *throttle, const char *subject, struct error *err)
{
	struct limit limit = subject_limit(throttle, subject, SLICE(RATE_TOKENS));

	return enforce(&limit, take, err);
}

/* Its refusals are now only counted, so this is where the log and the operator learn who it is. */
static void
raise_alarm(struct throttle *throttle, const char *subject, const char *message)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "subject", subject);
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", REASON_RATE_LIMITED);
	emit_str(&members, "message", message);
	store_append(throttle->store, "refusal", buf_slice(&members));
	throttle->alerts.raise(throttle->alerts.ctx, "A subject floods the log", message);
}

void
throttle_logged(struct throttle *throttle, const char *subject, size_t bytes)
{
	struct limit limit = subject_limit(throttle, subject, SLICE(RATE_LOG));

	if (limit.rate.count > 0)
		slot_for(&limit, clock_rough())->unpaid += RECORD_OVERHEAD + bytes;
}

bool
throttle_log(struct throttle *throttle, const char *subject, struct error *err)
{
	struct limit limit = subject_limit(throttle, subject, SLICE(RATE_LOG));
	int64_t now = clock_rough();

	if (limit.rate.count == 0)
		return true;
	struct slot *slot = slot_for(&limit, now);
	while (slot->unpaid >= MIB && bucket_take(&slot->bucket, limit.rate, now))
		slot->unpaid -= MIB;
	if (has_room(&limit, slot, now, err))
		return true;
	if (now >= slot->next_alert) {
		slot->next_alert = now + ALERT_MS;
		raise_alarm(throttle, subject, err->text);
	}
	return false;
}

static struct slice
without_port(const char *peer)
{
	struct slice address = slice_of(peer);

	while (address.len > 0 && address.ptr[--address.len] != ':')
		continue;
	return address;
}

bool
throttle_failure(struct throttle *throttle, const char *peer, struct error *err)
{
	struct limit limit = { throttle->peers, without_port(peer), SLICE("failed logins"),
		               rate_of_failed_logins(throttle->policy->rates) };

	return enforce(&limit, take, err);
}

struct throttle *
throttle_new(const struct policy *policy, struct store *store, struct alerts alerts)
{
	struct throttle *throttle = NEW(struct throttle);

	throttle->policy = policy;
	throttle->store = store;
	throttle->alerts = alerts;
	return throttle;
}

struct store *
throttle_store(const struct throttle *throttle)
{
	return throttle->store;
}
