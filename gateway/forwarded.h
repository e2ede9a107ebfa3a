/* Whom a trusted proxy says that a request is from. */
#pragma once

#include "base/net/ip.h"

/*
 * A new ADDRESS:0, since proxies do not pass the port on; or NULL if peer itself is the client, as
 * far as can be known. headers has a line of NAME:VALUE for each, with the name in lower case.
 */
MUST_USE char *forwarded_client(const struct ip_ranges *proxies, const char *peer,
                                struct slice headers);
