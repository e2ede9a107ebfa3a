/* What the decision is given: a call, and the facts that the call does not state. */
#pragma once

#include "base/caller.h"
#include "base/json.h"
#include "policies/verdict.h"

#define FACTS_MAX 4

/* All borrowed. */
struct request {
	const char *subject;
	const struct scopes *scopes;
	struct slice method; /* decoded */
	struct slice params; /* JSON that has passed scan_check, or absent */
};

/* The gateway's answer to a call that a verdict wanted. */
struct fact {
	char *question;
	enum answer_status status;
	struct buf body;
};

/* What a request does not say. Zero it, set what is known, and end with facts_free. */
struct facts {
	const char *default_agent; /* borrowed; NULL if not known */
	const char *ui_root;       /* borrowed; ends in a slash, and NULL is "/" */
	const json_t *release;     /* from release_find */
	bool hardened;
	bool plugin_active;
	bool lockdown;
	bool turns_need_jail; /* so none starts unless hardened */
	struct fact fetched[FACTS_MAX];
	size_t count;
};

/* What a fact is filed under. The caller frees it. */
MUST_USE char *fact_question(const char *method, struct slice params);
/* Copies the answer to what `wanting` asked for. */
void facts_add(struct facts *facts, const struct verdict *wanting, const struct answer *answer);
void facts_free(struct facts *facts);

/* One effect of one call. Borrowed; what does not apply is absent. */
struct effect_use {
	struct slice subject;
	struct slice method;
	struct slice effect;
	struct slice agent;
	struct slice resource;
};
