/* From the name of an op to the function that answers it. */
#include "audit/review/ask.h"

/* No answer may pass for whole while an archive that it needed is absent. */
static json_t *
tell_missing(struct store *store, json_t *result, struct error *err)
{
	json_auto_t *missing = log_take_missing(store);

	if (missing && result)
		json_object_set(result, "missing", missing);
	else if (missing && strcmp(err->reason, REASON_NOT_FOUND) == 0)
		error_as(err, REASON_NOT_FOUND, "%s; but %s, which may have it, was moved away",
		         err->text, json_get_str(json_array_get(missing, 0), "file"));
	return result;
}

json_t *
review_run(struct store *store, const char *op, const json_t *params, rpc_item_fn *item, void *ctx,
           struct error *err)
{
	static const struct {
		const char *name;
		json_t *(*answer)(const struct question *ask, struct error *err);
	} ops[] = {
#define ENTRY(name, right, function) { name, function },
		REVIEW_OPS(ENTRY)
#undef ENTRY
	};

	const struct question ask = { store, params, item, ctx };

	for (size_t i = 0; i < COUNT(ops); i++)
		if (strcmp(ops[i].name, op) == 0)
			return tell_missing(store, ops[i].answer(&ask, err), err);
	error_as(err, REASON_USAGE, "there is no op %s", op);
	return NULL;
}
