/* Refuses a scope that would grant nothing, since its author meant it to grant something. */
#include "policies/catalog/catalog.h"

#include "base/text.h"

#define AGENT_PATTERN "abcdefghijklmnopqrstuvwxyz0123456789_-*"

static bool
unknown(struct slice text, const char *prefix, const char *nearest, struct error *err)
{
	if (nearest)
		return error_as(err, REASON_USAGE, "unknown scope \"%.*s\": did you mean %s%s?",
		                SLICE_ARG(text), prefix, nearest);
	return error_as(err, REASON_USAGE,
	                "unknown scope \"%.*s\": `gatelatch policy map` lists the scopes",
	                SLICE_ARG(text));
}

static bool
check_resource(struct scope scope, enum per per, struct error *err)
{
	struct slice rest = scope.resource;
	struct slice agent = rest;

	if (!rest.ptr || slice_is(rest, "*") || per == PER_PATH)
		return true;
	if (per == PER_NOTHING)
		return error_as(err, REASON_USAGE, "%.*s takes no resource: leave out \":%.*s\"",
		                SLICE_ARG(scope.name), SLICE_ARG(rest));
	if (per == PER_FILE)
		(void)slice_split(&rest, '/', &agent);

	bool valid = agent.len > 0 && !slice_ends(scope.resource, "/");

	for (size_t i = 0; i < agent.len; i++)
		valid = valid && strchr(AGENT_PATTERN, agent.ptr[i]);
	return valid ||
	       error_as(err, REASON_USAGE,
	                "\"%.*s\" names no agent: write its id in lower case, as in %.*s:%s",
	                SLICE_ARG(scope.resource), SLICE_ARG(scope.name),
	                per == PER_FILE ? "main/SOUL.md" : "main");
}

bool
catalog_check_scope(const struct catalog *catalog, struct slice text, struct error *err)
{
	struct scope scope;

	if (!scope_parse(text, &scope, err))
		return false;
	if (slice_starts(scope.name, "method:")) {
		struct slice method = slice_skip(scope.name, strlen("method:"));

		if (!index_find(&catalog->methods, method))
			return unknown(text, "method:", index_nearest(&catalog->methods, method),
			               err);
		return check_resource(scope, PER_NOTHING, err);
	}

	struct nearest nearest = { .word = scope.name };

	for (size_t i = 0; i < catalog->effect_count; i++) {
		if (slice_eq(catalog->effects[i].scope, scope.name))
			return check_resource(scope, catalog->effects[i].per, err);
		nearest_offer(&nearest, catalog->effects[i].scope.ptr);
	}
	return unknown(text, "", nearest.best, err);
}
