#include "gateway/oauth/reply.h"

#include "base/alloc.h"
#include "gateway/oauth/form.h"
#include "gateway/reply.h"

#define FORM_TYPE "application/x-www-form-urlencoded"

void
oauth_send(struct http_exchange *exchange, int status, const json_t *body, int64_t retry_ms)
{
	autobuf struct buf text = { 0 };

	json_append(&text, body);
	buf_putc(&text, '\n');
	reply_json(exchange, status, buf_slice(&text), retry_ms);
	buf_wipe(&text);
}

static void
finish(struct oauth_call *call, int status, const json_t *body, int64_t retry_ms)
{
	if (call->exchange)
		oauth_send(call->exchange, status, body, retry_ms);
	json_decref(call->form);
	json_decref(call->answer);
	free(call->peer);
	free(call);
}

static const char *
oauth_error(const struct oauth_call *call, const struct error *err, int *status)
{
	struct slice reason = slice_of(err->reason);

	*status = 400;
	if (slice_starts(reason, "token_"))
		return call->bad_token;
	if (slice_starts(reason, "invalid_") || slice_starts(reason, "unsupported_"))
		return err->reason;
	if (slice_is(reason, REASON_USAGE))
		return "invalid_request";
	*status = slice_is(reason, REASON_RATE_LIMITED) ? 429 : 503;
	return "temporarily_unavailable";
}

void
oauth_refuse(struct oauth_call *call, const struct error *cause)
{
	struct error err = *cause;
	int status;

	gate_login_failed(call->gate, call->ended, call->peer, &err);

	const char *name = oauth_error(call, &err, &status);
	json_auto_t *body = json_pack("{ss so ss}", "error", name, "error_description",
	                              json_text(slice_of(err.text)), "reason", err.reason);

	finish(call, status, body, err.retry_ms);
}

void
oauth_durable(void *ctx, const struct error *err)
{
	struct oauth_call *call = ctx;

	if (err)
		oauth_refuse(call, err);
	else
		finish(call, 200, call->answer, 0);
}

static void
client_left(void *ctx)
{
	((struct oauth_call *)ctx)->exchange = NULL;
}

static bool
read_form(struct oauth_call *call, const struct http_request *request, struct error *err)
{
	struct slice header = http_get(call->exchange, "content-type");
	struct slice type = NO_SLICE;

	slice_split(&header, ';', &type);
	if (!slice_is_nocase(slice_trim(type), FORM_TYPE))
		return error_as(err, REASON_USAGE, "POST a form, as " FORM_TYPE);
	call->form = form_parse(request->body, err);
	return call->form != NULL;
}

struct oauth_call *
oauth_begin(const struct oauth *oauth, struct http_exchange *exchange,
            const struct http_request *request)
{
	struct oauth_call *call = NEW(struct oauth_call);
	struct error err;

	*call = (struct oauth_call){
		.gate = oauth->gate,
		.alerts = oauth->alerts,
		.exchange = exchange,
		.peer = xstrdup(request->peer),
		.bad_token = "invalid_request",
	};
	http_wait(exchange, client_left, call);
	if (read_form(call, request, &err))
		return call;
	oauth_refuse(call, &err);
	return NULL;
}
