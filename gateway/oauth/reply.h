/* One request to an OAuth endpoint, from its form to its answer. */
#pragma once

#include "base/json.h"
#include "gateway/oauth.h"

/* Lives until oauth_refuse or oauth_durable. */
struct oauth_call {
	struct gate *gate;
	struct alerts alerts;
	struct http_exchange *exchange; /* NULL once the client has left */
	char *peer;
	json_t *form;
	json_t *answer;
	/* The OAuth error for a token that is refused; its name depends on the grant. */
	const char *bad_token;
	const struct token *ended; /* borrowed, for the record of a refusal that follows at once */
};

/* NULL if the request was no form, and has been refused. */
MUST_USE struct oauth_call *oauth_begin(const struct oauth *oauth, struct http_exchange *exchange,
                                        const struct http_request *request);
/* Answers with the error and records it. A reason that OAuth defines is passed on as it is. */
void oauth_refuse(struct oauth_call *call, const struct error *cause);
/* A tokens_done_fn: sends call->answer. */
void oauth_durable(void *ctx, const struct error *err);

void oauth_send(struct http_exchange *exchange, int status, const json_t *body, int64_t retry_ms);
