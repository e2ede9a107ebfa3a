/* Scopes, policy files, and the decision on any request. */
#include "jail/policy.h"
#include "base/alloc.h"
#include "base/scan.h"
#include "policies/catalog/catalog.h"
#include "policies/filter.h"
#include "policies/route.h"
#include "policies/tools.h"
#include "tests/fuzz/fuzz.h"

PLANTED(node_parse);
PLANTED(node_free);

static struct node *catalog_tree;

/* Each policy parses the catalog anew, which would take most of the time. */
struct node *
planted_node_parse(const char *name, struct slice text, struct error *err)
{
	if (strcmp(name, "openclaw.yaml") != 0)
		return real_node_parse(name, text, err);
	return catalog_tree = catalog_tree ?: real_node_parse(name, text, err);
}

void
planted_node_free(struct node *node)
{
	if (node != catalog_tree)
		real_node_free(node);
}

/* Were covering not transitive, a token's grandchild could exceed it. */
static void
fuzz_scopes(struct slice input)
{
	autoscopes struct scopes set = { 0 };
	autoscopes struct scopes again = { 0 };
	autobuf struct buf text = { 0 };
	struct error err;

	if (!scopes_parse(&set, input, &err))
		return;
	scopes_format(&text, &set);
	assert(scopes_parse(&again, buf_slice(&text), &err) && !scopes_excess(&set, &again));
	for (size_t i = 0; i + 2 < set.count; i++) {
		const struct scope *three = &set.items[i];

		if (scope_covers(three[0], three[1]) && scope_covers(three[1], three[2]))
			assert(scope_covers(three[0], three[2]));
	}
}

/* The gateway gives `fact` as its answer to whatever the decision wants to know. */
static void
decide(const struct policy *policy, const struct request *request, struct slice fact,
       struct verdict *verdict)
{
	CLEANUP(facts_free)
	struct facts facts = { "main", .hardened = true, .plugin_active = true };
	autobuf struct buf record = { 0 };

	for (policy_decide(policy, request, &facts, verdict); verdict->wants_fact;
	     policy_decide(policy, request, &facts, verdict)) {
		assert(facts.count < FACTS_MAX && is_json(buf_slice(&verdict->send_params)));
		facts_add(&facts, verdict, &(struct answer){ ANSWER_OK, fact });
		verdict_free(verdict);
	}
	assert((verdict->decision == DECISION_DENY) == (verdict->reason != NULL));
	assert(!verdict->send_params.len || is_json(buf_slice(&verdict->send_params)));
	assert(!verdict->reply.len || is_json(buf_slice(&verdict->reply)));
	buf_putc(&record, '{');
	verdict_emit(&record, verdict);
	buf_putc(&record, '}');
	assert(is_json(buf_slice(&record)));
}

static void
fuzz_policy(struct slice input)
{
	struct error err;
	CLEANUP(node_cleanup) struct node *root = node_parse("fuzz", input, &err);
	/* Each one indexes the whole catalog, which is slow. */
	CLEANUP(policy_cleanup)
	struct policy *policy = root ? policy_parse("fuzz", input, &err) : NULL;

	for (size_t i = 0; policy && policy_roles(policy)[i]; i++) {
		autoscopes struct scopes scopes = { 0 };
		struct request request = { "fuzz", &scopes, SLICE("agents.files.set"),
			                   SLICE("{\"agentId\":\"main\",\"name\":\"SOUL.md\"}") };
		autoverdict struct verdict verdict = { 0 };

		if (policy_add_role(policy, policy_roles(policy)[i], &scopes, &err))
			decide(policy, &request, SLICE("{}"), &verdict);
	}
}

static void
fuzz_jail(struct slice input)
{
	struct error err;
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *policy = jail_policy_parse("fuzz", take_line(&input), "/base", &err);

	if (!policy || !jail_policy_overlay(policy, "overlay", input, &err))
		return;
	for (size_t i = 0; i < policy->mount_count; i++) {
		struct slice target = slice_of(policy->mounts[i].target);

		assert(slice_starts(target, "/") && !slice_has(target, SLICE("/../")) &&
		       !slice_ends(target, "/.."));
	}
}

enum holder {
	NOBODY,
	VIEWER,
	NARROW,
	ADMIN,
	HOLDERS
};

static const struct scopes *
scopes_of(enum holder holder)
{
	static struct scopes sets[HOLDERS];
	struct error err;

	if (sets[ADMIN].count > 0)
		return &sets[holder];
	for (size_t i = 0; i < fuzz_shipped()->catalog->effect_count; i++)
		(void)!scopes_add(&sets[ADMIN], fuzz_shipped()->catalog->effects[i].scope, &err);
	assert(policy_add_role(fuzz_shipped(), "viewer", &sets[VIEWER], &err));
	assert(scopes_parse(&sets[NARROW],
	                    SLICE("status:read chat:send:main chat:read:main sessions:read:main "
	                          "cron:read:main cron:write:main persona:write:main/SOUL.md "
	                          "config:write:ui"),
	                    &err));
	return &sets[holder];
}

/* The first line as a name in the index; any other line stands for one of them. */
static struct slice
take_name(struct slice *input, const struct index *index)
{
	struct slice line = take_line(input);

	return index_find(index, line) ? line : index->items[slice_hash(line) % index->count].name;
}

/* Lines: the method, its params, and the gateway's answer. */
static void
fuzz_decide(struct slice input)
{
	struct slice method = take_name(&input, &fuzz_shipped()->catalog->methods);
	struct slice params = slice_trim(take_line(&input));
	struct slice fact = is_json(input) ? slice_trim(input) : SLICE("{}");

	for (enum holder holder = NOBODY; holder < HOLDERS && is_json(params); holder++) {
		struct request request = { "fuzz", scopes_of(holder), method, params };
		autoverdict struct verdict verdict;

		decide(fuzz_shipped(), &request, fact, &verdict);
		if (holder == NOBODY || (holder == VIEWER && verdict.change))
			assert(verdict.decision == DECISION_DENY);
	}
}

/* Lines: a method, an event, and the payload of both. */
static void
fuzz_filter(struct slice input)
{
	struct viewer viewer = { fuzz_shipped(), scopes_of(NARROW), "main", "fuzz" };
	struct slice method = take_name(&input, &fuzz_shipped()->catalog->methods);
	struct slice event = take_name(&input, &fuzz_shipped()->catalog->events);
	autobuf struct buf answer = { 0 };
	autobuf struct buf payload = { 0 };

	if (!is_json(input))
		return;
	filter_answer(&viewer, method, slice_trim(input), &answer);
	assert(is_json(buf_slice(&answer)));
	if (filter_event(&viewer, event, slice_trim(input), &payload) == EVENT_FILTERED)
		assert(is_json(buf_slice(&payload)));
}

/* Lines: the verb, path, query, two headers and the body. */
static void
fuzz_route(struct slice input)
{
	struct route_request request = { .subject = "fuzz" };
	struct slice *parts[] = { &request.verb,  &request.path,        &request.query,
		                  &request.agent, &request.session_key, &request.body };

	for (size_t i = 0; i < COUNT(parts); i++) {
		struct slice line = take_line(&input);

		*parts[i] = line.len ? line : NO_SLICE;
	}
	for (enum holder holder = NOBODY; holder < HOLDERS; holder++) {
		autoverdict struct verdict verdict;
		const char *name;

		request.scopes = holder == NOBODY ? NULL : scopes_of(holder);

		enum route_access access = policy_decide_route(
		    fuzz_shipped(), &request,
		    &(struct facts){ "main", .hardened = true, .plugin_active = true }, &verdict,
		    &name);

		assert(verdict.decision != DECISION_HOLD);
		if (access == ROUTE_UNKNOWN || (access == ROUTE_GUARDED && holder == NOBODY))
			assert(verdict.decision == DECISION_DENY);
	}
}

/* Lines: the tool, and its params. */
static void
fuzz_tool(struct slice input)
{
	struct error err;
	autofree char *tool = slice_dup(take_line(&input));
	json_auto_t *params = json_parse(input, &err);
	struct tool_call call = { tool, "main", "agent:main:main", input.len % 3, params };

	assert(tools_decide(fuzz_shipped()->tools, &call));
	if (tools_pass_reminder(fuzz_shipped()->tools, &call))
		assert(!scan_string_is(scan_get(scan_get(slice_trim(input), "payload"), "kind"),
		                       "command"));
}

const struct target policy_targets[] = {
	{ "scopes", fuzz_scopes }, { "policy", fuzz_policy },
	{ "jail", fuzz_jail },     { "decide", fuzz_decide },
	{ "filter", fuzz_filter }, { "route", fuzz_route },
	{ "tool", fuzz_tool },     { 0 },
};
