/* From the name of an op to the function that answers it. */
#include "audit/review/ask.h"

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

	for (size_t i = 0; i < COUNT(ops); i++)
		if (strcmp(ops[i].name, op) == 0)
			return ops[i].answer(&(struct question){ store, params, item, ctx }, err);
	error_as(err, REASON_USAGE, "there is no op %s", op);
	return NULL;
}
