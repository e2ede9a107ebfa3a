#include "audit/review/ask.h"
#include "base/alloc.h"

struct row {
	struct slice value;
	int64_t count;
};

void
tally_add(json_t *tally, struct slice value)
{
	if (!value.ptr)
		return;

	json_t *count = json_object_getn(tally, value.ptr, value.len);

	if (count)
		json_integer_set(count, json_integer_value(count) + 1);
	else
		json_object_setn_new_nocheck(tally, value.ptr, value.len, json_integer(1));
}

static int
compare_values(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->value.ptr, ((const struct row *)b)->value.ptr);
}

static int
compare_counts(const void *a, const void *b)
{
	int64_t x = ((const struct row *)a)->count;
	int64_t y = ((const struct row *)b)->count;

	return x == y ? compare_values(a, b) : (x < y) - (x > y);
}

json_t *
tally_sorted(json_t *tally, const char *name, bool by_value)
{
	autofree struct row *rows = xcalloc(json_object_size(tally) + 1, sizeof(*rows));
	json_t *sorted = json_array();
	size_t count = 0;

	for (void *at = json_object_iter(tally); at; at = json_object_iter_next(tally, at))
		rows[count++] = (struct row){
			slice_at(json_object_iter_key(at), json_object_iter_key_len(at)),
			json_integer_value(json_object_iter_value(at)),
		};
	qsort(rows, count, sizeof(*rows), by_value ? compare_values : compare_counts);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(sorted, json_pack("{so sI}", name, json_text(rows[i].value),
		                                        "count", (json_int_t)rows[i].count));
	return sorted;
}
