#include "gateway/throttle.h"

#include "base/alloc.h"
#include "base/units.h"
#include "policies/rates.h"
#include "scopes/tokens.h"

#define SLOTS 1024
#define PROBES 16

struct slot {
	uint64_t key;
	struct bucket bucket;
};

/* Apart, so that strangers cannot crowd out the subjects. */
struct throttle {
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
static struct bucket *
bucket_for(const struct limit *limit, int64_t now)
{
	uint32_t who = slice_hash(limit->who);
	uint32_t what = slice_hash(limit->what);
	uint64_t key = (uint64_t)who << 32 | what;
	struct slot *spare = NULL;

	for (uint32_t i = 0; i < PROBES; i++) {
		struct slot *slot = &limit->table[((who ^ what) + i) % SLOTS];

		if (slot->key == key)
			return &slot->bucket;
		if (!spare && bucket_full(&slot->bucket, now))
			spare = slot;
	}
	if (!spare)
		return &limit->table[(who ^ what) % SLOTS].bucket;
	spare->key = key;
	return &spare->bucket;
}

static bool
has_room(const struct limit *limit, int64_t now, struct error *err)
{
	int64_t wait =
	    limit->rate.count ? bucket_wait(bucket_for(limit, now), limit->rate, now) : 0;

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
take(const struct limit *limit, int64_t now, struct error *err)
{
	return limit->rate.count == 0 ||
	       (has_room(limit, now, err) && bucket_take(bucket_for(limit, now), limit->rate, now));
}

static struct limit
subject_limit(struct daemon *daemon, const char *subject, struct slice what)
{
	return (struct limit){ daemon->throttle->subjects, slice_of(subject), what,
		               rate_of(daemon->policy, subject, what) };
}

typedef bool limit_fn(const struct limit *limit, int64_t now, struct error *err);

static bool
each_limit(struct daemon *daemon, const char *subject, const char *effects, limit_fn *apply,
           struct error *err)
{
	struct slice rest = slice_of(effects);
	struct slice what = SLICE(RATE_CALLS);

	do {
		struct limit limit = subject_limit(daemon, subject, what);

		if (limit.rate.count > 0 && !apply(&limit, clock_steady(), err))
			return false;
	} while (slice_split(&rest, ' ', &what));
	return true;
}

bool
throttle_call(struct daemon *daemon, const char *subject, const char *effects, struct error *err)
{
	return each_limit(daemon, subject, effects, has_room, err) &&
	       each_limit(daemon, subject, effects, take, err);
}

bool
throttle_token(struct daemon *daemon, const char *subject, struct error *err)
{
	struct limit limit = subject_limit(daemon, subject, SLICE(RATE_TOKENS));

	return take(&limit, clock_steady(), err);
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
throttle_failure(struct daemon *daemon, const char *peer, struct error *err)
{
	struct limit limit = { daemon->throttle->peers, without_port(peer), SLICE("failed logins"),
		               rate_of_failed_logins(daemon->policy) };

	return take(&limit, clock_steady(), err);
}

static bool
throttle_open(struct daemon *daemon, UNUSED struct error *err)
{
	daemon->throttle = NEW(struct throttle);
	return true;
}

static void
throttle_close(struct daemon *daemon)
{
	free(TAKE(daemon->throttle));
}

const struct service throttle_service = { .open = throttle_open, .close = throttle_close };
