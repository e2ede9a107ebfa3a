/* The OAuth 2 endpoints on the listener. Each answers its exchange, now or later. */
#pragma once

#include "base/alert.h"
#include "gateway/exchange.h"
#include "gateway/gate.h"

struct oauth {
	struct gate *gate;
	struct alerts alerts;
};

/* The grants refresh_token (RFC 6749) and token-exchange (RFC 8693). */
void oauth_token(const struct oauth *oauth, struct http_exchange *exchange,
                 const struct http_request *request);
/* A holder ends its own token (RFC 7009). */
void oauth_revoke(const struct oauth *oauth, struct http_exchange *exchange,
                  const struct http_request *request);
/* The public signing keys (RFC 7517). */
void oauth_jwks(const struct oauth *oauth, struct http_exchange *exchange);
