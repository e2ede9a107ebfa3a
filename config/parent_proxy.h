/* A company's HTTP proxy, through which the egress proxy reaches servers. */
#pragma once

#include "base/error.h"
#include "base/net/url.h"

/* Start it zeroed. */
struct parent_proxy {
	struct destination to;    /* its port is 0 if there is none */
	struct buf authorization; /* USER:PASSWORD in base64; or empty */
};

/* [http://][USER:PASSWORD@]HOST[:PORT]. A failure never quotes it. */
MUST_USE bool parent_proxy_parse(struct slice text, struct parent_proxy *out, struct error *err);
void parent_proxy_free(struct parent_proxy *proxy);

/* Whether a list such as $no_proxy holds a destination. ip is its address, or NULL if unknown. */
bool no_proxy_holds(struct slice list, const struct destination *to, const struct ip *ip);
