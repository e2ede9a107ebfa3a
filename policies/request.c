#include "policies/request.h"

#include "base/alloc.h"

char *
fact_question(const char *method, struct slice params)
{
	return xasprintf("%s %.*s", method, SLICE_ARG(params));
}

void
facts_add(struct facts *facts, const struct verdict *wanting, const struct answer *answer)
{
	if (facts->count == FACTS_MAX)
		return;

	struct fact *fact = &facts->fetched[facts->count++];

	*fact =
	    (struct fact){ fact_question(wanting->send_method, buf_slice(&wanting->send_params)),
		           answer->status };
	buf_add(&fact->body, answer->body);
}

void
facts_free(struct facts *facts)
{
	for (size_t i = 0; i < facts->count; i++) {
		free(facts->fetched[i].question);
		buf_free(&facts->fetched[i].body);
	}
	facts->count = 0;
}
