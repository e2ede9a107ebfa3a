#include "console/private.h"
#include "control/dispatch.h"

/* With no Trusted Types policy, the browser itself refuses to turn any string into markup. */
#define CONTENT_POLICY                                                                      \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

struct head {
	struct http_header headers[10];
};

static struct head
head_of(int status, const char *type)
{
	return (struct head){ {
	    { "content-type", slice_of(type) },
	    { "content-security-policy", SLICE(CONTENT_POLICY) },
	    { "cache-control", SLICE("no-store") },
	    { "x-content-type-options", SLICE("nosniff") },
	    { "x-frame-options", SLICE("DENY") },
	    { "referrer-policy", SLICE("same-origin") },
	    { "cross-origin-opener-policy", SLICE("same-origin") },
	    { "cross-origin-resource-policy", SLICE("same-origin") },
	    { "www-authenticate", status == 401 ? SLICE("Bearer") : NO_SLICE },
	} };
}

void
reply_body(struct http_exchange *exchange, int status, const char *type, struct slice body)
{
	struct head head = head_of(status, type);

	http_reply(exchange, status, head.headers, body);
}

void
reply_begin(struct http_exchange *exchange, const char *type, loop_fn *more)
{
	struct head head = head_of(200, type);

	http_begin(exchange, 200, head.headers, more);
}

void
reply_result(struct http_exchange *exchange, json_t *result)
{
	json_auto_t *answer = json_pack("{sb so}", "ok", true, "result", result);
	autobuf struct buf line = { 0 };

	json_append(&line, answer);
	buf_putc(&line, '\n');
	reply_body(exchange, 200, "application/json", buf_slice(&line));
}

void
reply_failure(struct http_exchange *exchange, int status, const struct error *err)
{
	autobuf struct buf line = { 0 };

	failure_format(&line, err);
	reply_body(exchange, status, "application/json", buf_slice(&line));
}
