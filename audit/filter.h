/* Which records a query wants. */
#pragma once

#include "audit/record.h"
#include "base/clock.h"
#include "base/json.h"

struct summary;

/* The values of one field, of which any will do. */
struct choice {
	json_t *exact;    /* as the keys of an object; NULL if the field does not matter */
	json_t *patterns; /* an array of those with a '*' */
	struct buf terms; /* of uint32_t: what the index would hold for them */
	bool unindexed;   /* some pattern has no such term */
};

/* A record must meet all of it. Zeroed, it wants every record. */
struct filter {
	struct choice fields[FIELD_COUNT];
	struct time_text since; /* both inclusive; empty for no limit */
	struct time_text until;
	struct buf text;          /* as JSON spells it */
	struct buf literal;       /* a value that every match holds, to reject others unparsed */
	struct filter *otherwise; /* borrowed: a record may meet that in place of this */
};

#define autofilter CLEANUP(filter_free)

void filter_free(struct filter *filter);

void filter_want(struct filter *filter, enum field field, struct slice value);
/* The same, but '*' in pattern stands for any run of bytes. */
void filter_want_pattern(struct filter *filter, enum field field, struct slice pattern);
void filter_want_text(struct filter *filter, struct slice text);

/* False if no record of the span can match. */
bool filter_may_match(const struct filter *filter, const struct summary *summary);
bool filter_matches(const struct filter *filter, struct slice line);
