#include "policies/rates.h"

#include "base/alloc.h"
#include "scopes/mint.h"

struct rate_entry {
	const char *subject; /* NULL: each subject */
	struct slice what;
	struct rate rate;
};

/* In the order read, so that the last entry that fits is the file's own. */
struct rates {
	struct rate failed_logins;
	struct rate_entry *entries;
	size_t count;
};

/* The names that a rate may have. The caller frees the array. */
static const char **
limit_names(const char *const *effects)
{
	size_t count = 0;

	while (effects[count])
		count++;

	const char **names = xcalloc(count + 4, sizeof(*names));

	memcpy(names, effects, count * sizeof(*names));
	names[count] = RATE_CALLS;
	names[count + 1] = RATE_TOKENS;
	names[count + 2] = RATE_LOG;
	return names;
}

static bool
read_limits(struct rates *rates, const char *const *effects, const struct node *map,
            const char *subject, struct error *err)
{
	autofree const char **names = limit_names(effects);

	if (!node_map(map, names, err))
		return false;
	for (size_t i = 0; map && i < map->count; i++) {
		struct rate_entry entry = { subject, slice_of(map->children[i].key) };

		if (!node_rate(&map->children[i], &entry.rate, err))
			return false;
		rates->entries = xreallocarray(rates->entries, rates->count + 1, sizeof(entry));
		rates->entries[rates->count++] = entry;
	}
	return true;
}

bool
rates_read(struct rates **out, const char *const *effects, const struct node *node,
           struct error *err)
{
	static const char *const keys[] = { "failedLogins", "each", "subjects", NULL };
	const struct node *failed = node_get(node, "failedLogins");
	const struct node *subjects = node_get(node, "subjects");
	struct rates *rates = *out ?: NEW(struct rates);
	struct error why;

	*out = rates;
	if (!node_map(node, keys, err) || !node_map(subjects, NULL, err) ||
	    (failed && !node_rate(failed, &rates->failed_logins, err)) ||
	    !read_limits(rates, effects, node_get(node, "each"), NULL, err))
		return false;
	for (size_t i = 0; subjects && i < subjects->count; i++) {
		const struct node *subject = &subjects->children[i];

		if (!subject_check(subject->key, &why))
			return node_error(subject, err, "%s", why.text);
		if (!read_limits(rates, effects, subject, subject->key, err))
			return false;
	}
	return true;
}

void
rates_free(struct rates *rates)
{
	if (rates)
		free(rates->entries);
	free(rates);
}

struct rate
rate_of(const struct rates *rates, const char *subject, struct slice what)
{
	for (size_t i = rates->count; i-- > 0;) {
		const struct rate_entry *entry = &rates->entries[i];

		if (slice_eq(entry->what, what) &&
		    (!entry->subject || strcmp(entry->subject, subject) == 0))
			return entry->rate;
	}
	return (struct rate){ 0 };
}

struct rate
rate_of_failed_logins(const struct rates *rates)
{
	return rates->failed_logins;
}
