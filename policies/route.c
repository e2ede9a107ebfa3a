#include "policies/route.h"

#include "base/emit.h"
#include "base/encode.h"
#include "base/text.h"
#include "policies/call/call.h"
#include "policies/filter.h"

/* Leaves "VERB PATH" in line. */
static const struct named *
match_route(const struct catalog *catalog, struct slice verb, struct slice path, struct buf *line)
{
	buf_truncate(line, 0);
	buf_printf(line, "%.*s %.*s", SLICE_ARG(slice_is(verb, "HEAD") ? SLICE("GET") : verb),
	           SLICE_ARG(path));
	for (size_t i = 0; i < catalog->routes.count; i++) {
		if (text_match(catalog->routes.items[i].name, buf_slice(line)))
			return &catalog->routes.items[i];
	}
	return NULL;
}

/* The gateway tries the routes that have a fixed place before those that move with its UI. */
static const struct named *
find_route(const struct catalog *catalog, const struct route_request *request, const char *root,
           struct buf *line)
{
	const struct named *route = match_route(catalog, request->verb, request->path, line);
	size_t base = strlen(root) - 1;

	if (route && !route->group->of_ui)
		return route;
	if (slice_starts(request->path, root))
		route = match_route(catalog, request->verb, slice_skip(request->path, base), line);
	else if (slice_eq(request->path, slice_at(root, base)))
		route = match_route(catalog, request->verb, SLICE("/"), line);
	return route && route->group->of_ui ? route : NULL;
}

/* With a param that is not listed, the gateway might judge something other than the ticket. */
static bool
has_ticket(const struct group *group, struct slice query)
{
	struct slice pair;
	bool found = false;

	while (group->ticket && slice_split(&query, '&', &pair)) {
		struct slice key = NO_SLICE;

		(void)slice_split(&pair, '=', &key);
		if (slice_is(key, group->ticket))
			found = true;
		else if (!list_has(group->ticket_params, key))
			return false;
	}
	return found;
}

/* As URLSearchParams reads it. */
static void
form_decode(struct buf *out, struct slice text)
{
	struct slice part;

	for (const char *space = ""; slice_split(&text, '+', &part); space = " ") {
		buf_puts(out, space);
		percent_decode(out, part);
	}
}

/* Whether a query's pair has that key, in any spelling. Leaves the value in *pair. */
static bool
take_key(struct slice *pair, const char *name)
{
	autobuf struct buf decoded = { 0 };
	struct slice key = NO_SLICE;

	(void)slice_split(pair, '=', &key);
	form_decode(&decoded, key);
	return slice_is(buf_slice(&decoded), name);
}

static bool
has_key(struct slice pair, const char *name)
{
	return take_key(&pair, name);
}

/* The first counts, as it does for the gateway. False if there is none. */
static bool
emit_param(struct buf *out, const char *as, struct slice query, const char *name)
{
	autobuf struct buf value = { 0 };
	struct slice pair;

	while (slice_split(&query, '&', &pair)) {
		if (!take_key(&pair, name))
			continue;
		form_decode(&value, pair);
		emit_slice(out, as, buf_slice(&value));
		return true;
	}
	return false;
}

void
route_drop_session(struct buf *out, struct slice query)
{
	struct slice pair;

	while (slice_split(&query, '&', &pair)) {
		if (!has_key(pair, "sessionKey") && !has_key(pair, "agentId"))
			buf_printf(out, "%s%.*s", out->len ? "&" : "", SLICE_ARG(pair));
	}
}

/* Whether the gateway keeps a session's tools, and so its media, to its own folders. */
static bool
fetch_confined(struct call *call, struct slice question, bool *confined)
{
	struct slice answer;
	bool excepted = false;

	if (!call_fetch(call, "sessions.describe", question, &answer))
		return false;

	struct slice session = scan_get(answer, "session");
	struct slice mode = scan_get(session, "permissionMode");

	if (scan_type(session) != SCAN_OBJECT || scan_type(mode) > SCAN_NULL) {
		*confined = scan_type(mode) == SCAN_STRING && !scan_string_is(mode, "full");
		return true;
	}
	if (!call_fetch_setting(call, "tools.fs.workspaceOnly", "true", confined) ||
	    !call_fetch_setting(call, "agents.*.*.tools.fs.workspaceOnly", "false", &excepted))
		return false;
	*confined &= !excepted;
	return true;
}

/*
 * For a session that is not confined, the gateway serves any image on its host. Asked for no
 * session, it keeps to the default agent's folders.
 */
static void
confine_media(struct call *call, struct slice query)
{
	const struct request *request = call->request;
	struct viewer viewer = { call->policy, request->scopes, NULL, request->subject };
	autobuf struct buf question = { 0 };
	bool confined = false;

	buf_putc(&question, '{');
	if (!emit_param(&question, "key", query, "sessionKey") ||
	    filter_grants(&viewer, call->policy->catalog->host_read, request->method, NO_SLICE))
		return;
	emit_param(&question, "agentId", query, "agentId");
	buf_putc(&question, '}');
	if (fetch_confined(call, buf_slice(&question), &confined))
		call->verdict->sessionless = !confined;
}

/* What the star in a route's name stood for, percent-decoded. */
static void
emit_path(struct buf *params, struct slice pattern, struct slice line)
{
	autobuf struct buf path = { 0 };
	struct slice after = pattern;
	struct slice before;

	if (!slice_split(&after, '*', &before) || before.len == pattern.len)
		return;
	line = slice_skip(slice_head(line, line.len - after.len), before.len);
	percent_decode(&path, line);
	emit_slice(params, "path", buf_slice(&path));
}

/*
 * The agent in the `model` of an OpenAI request; absent for the default one. Any other spelling is
 * passed on whole, to be refused as an id.
 */
static struct slice
agent_of_model(struct slice model)
{
	static const char *const prefixes[] = { "openclaw/", "openclaw:", "agent:" };

	if (model.len == 0 || slice_is_nocase(model, "openclaw") ||
	    slice_is_nocase(model, "openclaw/default"))
		return NO_SLICE;
	for (size_t i = 0; i < COUNT(prefixes); i++) {
		if (slice_is_nocase(slice_head(model, strlen(prefixes[i])), prefixes[i]))
			return slice_skip(model, strlen(prefixes[i]));
	}
	return model;
}

/* The request as the params that the catalog's routes speak of. */
static bool
make_params(struct buf *params, const struct route_request *request, struct slice pattern,
            struct slice line, struct error *err)
{
	autobuf struct buf model = { 0 };
	struct slice body = slice_trim(request->body);

	if (body.len > 0 && !scan_check(body, err))
		return false;
	if (body.len > 0 && scan_type(body) != SCAN_OBJECT)
		return error_set(err, "it is not an object");
	(void)scan_string(scan_get(body, "model"), &model);
	buf_putc(params, '{');
	emit_slice(params, "agentId",
	           request->agent.ptr ? request->agent : agent_of_model(buf_slice(&model)));
	emit_slice(params, "sessionKey", request->session_key);
	emit_path(params, pattern, line);
	if (body.len > 0) {
		emit_key(params, "body");
		buf_add(params, body);
	}
	buf_putc(params, '}');
	return true;
}

enum route_access
policy_decide_route(const struct policy *policy, const struct route_request *request,
                    const struct facts *facts, struct verdict *verdict, const char **name)
{
	static const struct scopes none = { 0 };
	autobuf struct buf line = { 0 };
	autobuf struct buf params = { 0 };
	const struct named *route =
	    find_route(policy->catalog, request, facts->ui_root ?: "/", &line);
	struct error err;

	*verdict = (struct verdict){ .decision = DECISION_DENY };
	*name = route ? route->name.ptr : "http";
	if (!route) {
		verdict_deny(
		    verdict, REASON_DENIED, "catalog",
		    "gatelatch does not know this route. If a plugin adds it, list it under "
		    "`catalog` in the policy.");
		return ROUTE_UNKNOWN;
	}
	if (route->group->effects.count == 0 || has_ticket(route->group, request->query)) {
		*verdict = (struct verdict){ .decision = DECISION_ALLOW, .rule = "catalog" };
		if (route->group->effects.count > 0 && route->group->wrapped) {
			VERDICT_SET(verdict->ticket, slice_of(route->group->ticket));
			return ROUTE_TICKET;
		}
		verdict->port = (uint16_t)route->group->port;
		if (route->group->webhook)
			return ROUTE_WEBHOOK;
		if (route->group->by_link)
			return ROUTE_LINK;
		return route->group->page ? ROUTE_PAGE : ROUTE_PUBLIC;
	}
	/* A stranger's body is not even read. */
	if (request->scopes &&
	    !make_params(&params, request, route->name, buf_slice(&line), &err)) {
		verdict_deny(verdict, REASON_BAD_REQUEST, "catalog", "the body must be JSON: %s",
		             err.text);
		return ROUTE_GUARDED;
	}

	struct request inner = { request->subject, request->scopes ? request->scopes : &none,
		                 route->name, params.len ? buf_slice(&params) : NO_SLICE };
	struct call call = { policy, &inner, facts, route->group, verdict, .http = true };

	verdict->cookie = route->group->cookie;
	call_decide(&call);
	if (verdict->decision == DECISION_ALLOW && route->group->session_roots)
		confine_media(&call, request->query);
	buf_free(&call.paths);
	return ROUTE_GUARDED;
}
