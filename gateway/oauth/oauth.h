/* The OAuth 2 endpoints on the listener. */
#pragma once

#include "gateway/listener.h"

/* The grants refresh_token (RFC 6749) and token-exchange (RFC 8693). */
route_fn oauth_token;
/* A holder ends its own token (RFC 7009). */
route_fn oauth_revoke;
/* The public signing keys (RFC 7517). */
route_fn oauth_jwks;
