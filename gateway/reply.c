#include "gateway/reply.h"

#include "base/alloc.h"
#include "base/clock.h"

void
reply_json(struct http_exchange *exchange, int status, struct slice json, int64_t retry_ms)
{
	autofree char *seconds = xasprintf("%d", (int)(retry_ms / SECOND_MS) + 1);
	const struct http_header headers[] = {
		{ "content-type", SLICE("application/json") },
		{ "cache-control", SLICE("no-store") },
		{ "x-content-type-options", SLICE("nosniff") },
		{ "www-authenticate", status == 401 ? SLICE("Bearer") : NO_SLICE },
		{ "retry-after", status == 429 || status == 503 ? slice_of(seconds) : NO_SLICE },
		{ 0 },
	};

	http_reply(exchange, status, headers, json);
}

void
reply_error(struct http_exchange *exchange, int status, const struct refusal *refusal)
{
	autobuf struct buf body = { 0 };

	buf_puts(&body, "{\"ok\":false,\"error\":");
	refusal_format(&body, refusal);
	buf_puts(&body, "}\n");
	reply_json(exchange, status, buf_slice(&body), refusal->retry_ms);
}

void
reply_refusal(struct http_exchange *exchange, const struct refusal *refusal)
{
	reply_error(exchange, refusal_http_status(refusal), refusal);
}
