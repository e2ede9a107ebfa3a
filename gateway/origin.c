#include "gateway/origin.h"

#include "base/alloc.h"
#include "policies/decide.h"

static bool
is_listed(struct slice text, const char *const *list)
{
	while (list && *list && !slice_is_nocase(text, *list))
		list++;
	return list && *list;
}

static bool
is_own(struct slice host, const struct listener_config *config, const struct http_request *request)
{
	const char *port = strrchr(request->local, ':');
	bool loopback = slice_starts(slice_of(request->local), "127.") ||
	                slice_starts(slice_of(request->local), "[::1]");
	bool portless = !slice_has(host, SLICE(":")) || slice_ends(host, "]");
	const char *usual = request->tls ? ":443" : ":80";
	autofree char *full = xasprintf("%.*s%s", SLICE_ARG(host), portless ? usual : "");
	autofree char *localhost = xasprintf("localhost%s", port);
	const char *const own[] = { request->local, config->endpoint.text,
		                    loopback ? localhost : NULL, NULL };

	return is_listed(slice_of(full), own);
}

bool
origin_check(const struct listener_config *config, const struct http_exchange *exchange,
             const struct http_request *request, struct error *err)
{
	const char *scheme = request->tls ? "https://" : "http://";
	struct slice origin = http_get(exchange, "origin");

	if (!is_own(request->host, config, request) && !is_listed(request->host, config->hosts))
		return error_as(
		    err, REASON_DENIED,
		    "the host \"%.*s\" is not this listener's; add it to the listener's "
		    "`hosts` in gatelatch.yaml",
		    SLICE_ARG(slice_head(request->host, 256)));
	if (!http_has(exchange, "origin") || is_listed(origin, config->origins) ||
	    (slice_starts(origin, scheme) &&
	     is_own(slice_skip(origin, strlen(scheme)), config, request)))
		return true;
	return error_as(err, REASON_DENIED,
	                "the origin \"%.*s\" is not allowed; add it to the listener's `origins` in "
	                "gatelatch.yaml",
	                SLICE_ARG(slice_head(origin, 256)));
}
