#include "policies/write.h"

#include <stdio.h>

#include "base/alloc.h"
#include "policies/decide.h"

/* The strictest ruling so far stands. */
static void
rule_file(const struct policy *policy, const char *subject, const json_t *file,
          struct verdict *verdict)
{
	autofree char *resource = xasprintf("%s/%s", verdict->agent, json_get_str(file, "name"));
	struct effect_use use = { slice_of(subject), SLICE(METHOD_PLUGIN_WRITE), SLICE("persona"),
		                  slice_of(verdict->agent), slice_of(resource) };
	const char *rule = "";
	enum decision decision = policy_rule(policy, &use, &rule);

	if (verdict->rule[0] && decision >= verdict->decision)
		return;
	verdict->decision = decision;
	snprintf(verdict->rule, sizeof(verdict->rule), "%s", rule);
}

void
policy_decide_write(const struct policy *policy, const char *subject, const json_t *params,
                    struct verdict *verdict)
{
	const json_t *files = json_object_get(params, "files");

	*verdict = (struct verdict){ .change = true, .effect = "persona", .effects = "persona" };
	snprintf(verdict->agent, sizeof(verdict->agent), "%s", json_get_str(params, "agentId"));
	snprintf(verdict->resource, sizeof(verdict->resource), "%s/%s", verdict->agent,
	         json_get_str(params, "name"));
	if (!files)
		rule_file(policy, subject, params, verdict);
	for (size_t i = 0; i < json_array_size(files); i++)
		rule_file(policy, subject, json_array_get(files, i), verdict);
	if (verdict->decision == DECISION_DENY) {
		verdict->reason = REASON_DENIED;
		snprintf(verdict->message, sizeof(verdict->message),
		         "The policy's rule %s forbids this change.", verdict->rule);
	}
}
