/* Which connections go through a company's proxy. The core looks its address up, and no helper. */
#include "agent/network/private.h"
#include "base/env.h"

static const char *const variables[][2] = {
	[PARENT_FOR_HTTP] = { "http_proxy", "HTTP_PROXY" },
	[PARENT_FOR_TUNNELS] = { "https_proxy", "HTTPS_PROXY" },
};

void
parents_resolve(struct networks *networks)
{
	for (size_t i = 0; i < COUNT(networks->parents); i++) {
		struct parent *parent = &networks->parents[i];
		struct endpoint found;
		struct error err;

		if (parent->proxy.to.port == 0)
			continue;
		if (endpoint_parse(slice_of(destination_format(&parent->proxy.to, 0).text), &found,
		                   &err)) {
			parent->ip = ip_of_socket(&found.address, NULL);
			parent->resolved = true;
		} else {
			daemon_warn("the proxy for jails: %s", err.text);
		}
	}
}

/* One in the environment may be meant for other programs, so it cannot stop the daemon. */
void
parents_open(struct networks *networks)
{
	const char *configured = networks->env.config->egress.proxy;

	for (size_t i = 0; i < COUNT(networks->parents); i++) {
		const char *text = configured ?: env_value(variables[i][0]) ?: env_value(variables[i][1]);
		struct error err;

		if (text && strcmp(text, NO_PARENT_PROXY) != 0 &&
		    !parent_proxy_parse(slice_of(text), &networks->parents[i].proxy, &err))
			daemon_warn("jails do not use $%s: %s", variables[i][0], err.text);
	}
	parents_resolve(networks);
}

void
parents_close(struct networks *networks)
{
	for (size_t i = 0; i < COUNT(networks->parents); i++)
		parent_proxy_free(&networks->parents[i].proxy);
}

const struct parent *
parent_for(const struct networks *networks, const struct egress_request *request, bool tls,
           const struct ip *ip)
{
	const struct attempt *attempt = &request->attempt;
	const struct parent *parent =
	    &networks->parents[attempt->method && !tls ? PARENT_FOR_HTTP : PARENT_FOR_TUNNELS];
	const char *direct = networks->env.config->egress.no_proxy ?: env_value("no_proxy") ?: env_value("NO_PROXY");
	enum ip_class class = ip ? ip_classify(*ip) : IP_PUBLIC;

	/* These addresses would mean other machines there. */
	if (class == IP_LOOPBACK || class == IP_LINK_LOCAL || class == IP_METADATA)
		return NULL;
	if (parent->proxy.to.port == 0 || !request->rule ||
	    no_proxy_holds(slice_of(direct), &attempt->to, ip))
		return NULL;
	return parent;
}
