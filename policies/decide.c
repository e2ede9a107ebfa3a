#include "policies/decide.h"

#include "base/text.h"
#include "policies/call/call.h"
#include "policies/filter.h"
#include "policies/rules.h"
#include "policies/stops.h"

#define METHOD_SHOWN_MAX 64
/* A patch can name thousands of leaves. Past this, a scope is listed without its resources. */
#define ALSO_MAX 8192

/* The strictest ruling among a call's needs, and the first need that the token does not meet. */
struct finding {
	struct ruling ruling;
	struct need ruled;
	struct need unmet; /* its effect is NULL if there is none */
};

/* The scope that a need asks of the token. A whole config may change any path, so it needs all. */
static struct scope
scope_of(const struct call *call, const struct need *need)
{
	bool whole = need->effect->per == PER_PATH && call->group->config == WRITES_WHOLE;

	return (struct scope){ need->effect->scope, whole ? NO_SLICE : need->resource };
}

static bool
is_met(const struct call *call, const struct need *need)
{
	const struct scopes *scopes = call->request->scopes;

	return scopes_cover(scopes, scope_of(call, need)) ||
	       (call->filtered && need->effect->read &&
	        scopes_mention(scopes, need->effect->scope)) ||
	       (!call->resets &&
	        (need->effect == call->effects[0] ||
	         effects_have(&call->group->effects, need->effect)) &&
	        scopes_name_method(scopes, call->request->method));
}

static struct finding
weigh(const struct call *call)
{
	struct finding finding = { .ruling = { DECISION_DENY, "catalog" },
		                   .ruled = { call->effects[0] } };
	struct need_cursor cursor = { 0 };
	struct need need;

	for (bool first = true; call_next(call, &cursor, &need); first = false) {
		struct effect_use use = { slice_of(call->request->subject), call->request->method,
			                  need.effect->name, need.agent, need.resource };
		struct ruling ruling =
		    rules_apply(call->policy->rules, need.effect, &use, call->filtered);

		if (first || ruling.decision < finding.ruling.decision) {
			finding.ruling = ruling;
			finding.ruled = need;
		}
		if (!finding.unmet.effect && !is_met(call, &need))
			finding.unmet = need;
	}
	return finding;
}

/* Appends a word to a list in a verdict's fixed text, if there is room. */
static bool
append(char *list, size_t size, const char *separator, struct slice word)
{
	size_t len = strlen(list);
	size_t gap = len ? strlen(separator) : 0;

	if (!word.ptr || len + gap + word.len >= size)
		return false;
	verdict_text(&list[len], size - len, slice_at(separator, gap));
	verdict_text(&list[len + gap], size - len - gap, word);
	return true;
}

static void
name_scope(char out[SCOPE_MAX_LEN + 1], struct scope scope)
{
	verdict_text(out, SCOPE_MAX_LEN + 1, scope.name);
	append(out, SCOPE_MAX_LEN + 1, ":", scope.resource);
}

/* A filtered list took no more than the token's own scope. */
static struct scope
scope_used(const struct call *call, const struct need *need)
{
	const struct scopes *scopes = call->request->scopes;
	struct scope scope = scope_of(call, need);

	for (size_t i = 0; call->filtered && i < scopes->count; i++) {
		if (slice_eq(scopes->items[i].name, scope.name) && !scopes_cover(scopes, scope))
			return scopes->items[i];
	}
	return scope;
}

/* Together with the verdict's own scope these cover the call, which a grant relies on. */
static void
list_further_scopes(const struct call *call)
{
	struct verdict *verdict = call->verdict;
	const struct effect *widened = NULL;
	struct need_cursor cursor = { 0 };
	struct need need;
	char text[SCOPE_MAX_LEN + 1];

	while (call_next(call, &cursor, &need)) {
		if (need.effect == widened)
			continue;

		struct scope scope = scope_used(call, &need);

		if (verdict->also.len >= ALSO_MAX) {
			scope.resource = NO_SLICE;
			widened = need.effect;
		}
		name_scope(text, scope);
		if (strcmp(text, verdict->scope) != 0)
			buf_printf(&verdict->also, "%s%s", verdict->also.len ? " " : "", text);
	}
}

/* All that a record says of a call, whatever is decided. False if its effects do not fit. */
static bool
describe(const struct call *call, const struct finding *finding)
{
	struct verdict *verdict = call->verdict;
	bool fits = true;

	VERDICT_SET(verdict->rule, slice_of(finding->ruling.rule));
	VERDICT_SET(verdict->effect, finding->ruled.effect->name);
	name_scope(verdict->scope, scope_used(call, &finding->ruled));
	verdict->native = call->native;
	/* Hardening bears on these, so none is a read, whatever a catalog says. */
	verdict->change = call->turn || call->later_turn || call->group->model;
	verdict->stops = !call->http && policy_only_stops(call->policy, call->request->method,
	                                                  call->request->params);
	if (call->any_agent)
		verdict->agent[0] = '\0';
	for (size_t i = 0; i < call->effect_count; i++) {
		fits &=
		    append(verdict->effects, sizeof(verdict->effects), " ", call->effects[i]->name);
		verdict->change |= !call->effects[i]->read;
	}
	if (call->effect_count > 1 || call->paths.len > 0)
		list_further_scopes(call);
	return fits;
}

static void
deny_by_rule(const struct call *call, const struct finding *finding)
{
	verdict_deny(call->verdict, REASON_DENIED, finding->ruling.rule,
	             "gatelatch's policy denies %.*s, which would %s (%s). No token changes that: "
	             "ask an admin to change %s in the policy.",
	             SLICE_ARG(call->request->method), finding->ruled.effect->about,
	             call->verdict->scope, finding->ruling.rule);
}

/* Names the scope alone where the token has none of it, and with its resource where it has some. */
static void
deny_for_scope(const struct call *call, const struct need *need)
{
	struct verdict *verdict = call->verdict;
	struct scope scope = scope_of(call, need);
	char narrowest[SCOPE_MAX_LEN + 1];
	bool has_some = scopes_mention(call->request->scopes, scope.name);

	name_scope(narrowest, scope);
	VERDICT_SET(verdict->scope, has_some ? slice_of(narrowest) : scope.name);
	VERDICT_SET(verdict->effect, need->effect->name);
	verdict_deny(
	    verdict, REASON_MISSING_SCOPE, "scopes",
	    "missing scope: %s%s. %.*s needs it to %s; ask for a token from `gatelatch token "
	    "mint --scope %s`.",
	    verdict->scope, has_some && !scope.resource.ptr ? ", without a resource" : "",
	    SLICE_ARG(call->request->method), need->effect->about, narrowest);
}

static void
refuse(const struct call *call, const char *rule, const char *why)
{
	verdict_deny(call->verdict, REASON_DENIED, rule, "%.*s is refused: %s.",
	             SLICE_ARG(call->request->method), why);
}

static bool
needs_plugin(const struct call *call)
{
	return call->turn &&
	       (call->facts->hardened ||
	        verdict_has_effect(call->verdict, call->policy->catalog->owner->name.ptr));
}

static void
admit(const struct call *call, enum decision decision)
{
	struct verdict *verdict = call->verdict;
	const struct request *request = call->request;
	struct viewer viewer = { call->policy, request->scopes, NULL, request->subject };

	verdict->decision = decision;
	verdict->filter = filter_limits(&viewer, call->group, request->method);
	if (call->group->ticket && (call->group->wrapped || !call->http))
		VERDICT_SET(verdict->ticket, slice_of(call->group->ticket));
	call_rewrite(call);
}

void
call_decide(struct call *call)
{
	const struct facts *facts = call->facts;
	struct verdict *verdict = call->verdict;

	for (size_t i = 0; i < node_count(call->group->secrets); i++)
		append(verdict->secrets, sizeof(verdict->secrets), " ",
		       slice_of(list_text(call->group->secrets, i)));
	if (!call_read(call))
		return;

	struct finding finding = weigh(call);

	if (!describe(call, &finding))
		refuse(call, "catalog", "it has too many effects to record; do less in one call");
	else if (finding.ruling.decision == DECISION_DENY && call->group->why_denied)
		refuse(call, finding.ruling.rule, call->group->why_denied);
	else if (finding.ruling.decision == DECISION_DENY)
		deny_by_rule(call, &finding);
	else if (finding.unmet.effect)
		deny_for_scope(call, &finding.unmet);
	else if (verdict->change && !verdict->stops && facts->lockdown)
		refuse(call, "lockdown",
		       "gatelatch is in lockdown, and takes no changes until an admin lifts it");
	else if ((call->turn || call->later_turn) && facts->turns_need_jail && !facts->hardened)
		refuse(call, "unhardened",
		       "it would have the agent run, whose tools are not jailed yet and could read "
		       "the gateway's own token; run `gatelatch harden`, or accept that with "
		       "upstream.allowUnjailedTurns in gatelatch.yaml");
	else if (needs_plugin(call) && !facts->plugin_active)
		refuse(call, "plugin",
		       "gatelatch's plugin is not active in the gateway, so nothing would gate the "
		       "agent's tools; run `gatelatch doctor`");
	else if (call->use)
		verdict_deny(
		    verdict, REASON_DENIED, "commands",
		    "gatelatch cannot see what this chat command would change; call %s instead%s.",
		    call->use,
		    strcmp(call->use, "sessions.reset") ? "" : ", or send a bare /reset");
	else if (finding.ruling.decision == DECISION_HOLD && call->http)
		refuse(call, finding.ruling.rule,
		       "it needs approval, which cannot be given over HTTP; use the WebSocket");
	else if (finding.ruling.decision == DECISION_HOLD && call->native == NATIVE_NODE)
		refuse(
		    call, finding.ruling.rule,
		    "it needs approval, which a node's own call cannot wait for; ask an admin for "
		    "a rule that allows it");
	else
		admit(call, finding.ruling.decision);
}

void
policy_decide(const struct policy *policy, const struct request *request, const struct facts *facts,
              struct verdict *verdict)
{
	const struct group *group = index_find(&policy->catalog->methods, request->method);
	struct call call = { policy, request, facts, group, verdict };
	autobuf struct buf shown = { 0 };

	*verdict = (struct verdict){ .decision = DECISION_DENY };
	if (group) {
		call_decide(&call);
		buf_free(&call.paths);
		return;
	}
	text_show(&shown, slice_head(request->method, METHOD_SHOWN_MAX));
	verdict_deny(
	    verdict, REASON_DENIED, "catalog",
	    "gatelatch does not know the method \"%s\". If a plugin or a new release adds it, list "
	    "it under `catalog` in the policy; `gatelatch policy compare` prints its entry.",
	    buf_str(&shown));
}

enum decision
policy_rule(const struct policy *policy, const struct effect_use *use, const char **rule)
{
	const struct effect *effect = catalog_effect(policy->catalog, use->effect);
	struct ruling ruling = { DECISION_DENY, "catalog" };

	if (effect)
		ruling = rules_apply(policy->rules, effect, use, false);
	*rule = ruling.rule;
	return ruling.decision;
}
