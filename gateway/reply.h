/* gatelatch's own answers over HTTP. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/refusal.h"

/* retry_ms is the wait that a 429 or 503 asks for. */
void reply_json(struct http_exchange *exchange, int status, struct slice json, int64_t retry_ms);
/* {"error":...}, with that status. */
void reply_error(struct http_exchange *exchange, int status, const struct refusal *refusal);
/* The same, with the refusal's own status. */
void reply_refusal(struct http_exchange *exchange, const struct refusal *refusal);
