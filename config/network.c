#include "config/network.h"

#include <ctype.h>

#include "base/alloc.h"
#include "config/openclaw.h"

static const struct {
	const char *key;
	enum secret_origin origin;
	bool password;
} secret_keys[] = {
	{ "tokenFile", SECRET_FILE, false },
	{ "passwordFile", SECRET_FILE, true },
	{ "tokenEnv", SECRET_ENVIRONMENT, false },
	{ "passwordEnv", SECRET_ENVIRONMENT, true },
};

/* Puts node's file and line before an error that has none. */
static bool
blame(const struct node *node, struct error *err)
{
	return node && node_error(node, err, "%s", err->text);
}

static bool
read_secret(struct upstream_config *upstream, struct config_paths *paths,
            const struct node *section, struct error *err)
{
	struct secret_source *source = &upstream->secret;

	for (size_t i = 0; i < COUNT(secret_keys); i++) {
		const struct node *node = node_get(section, secret_keys[i].key);
		const char *text = NULL;

		if (!node)
			continue;
		if (source->where)
			return node_error(node, err,
			                  "the gateway's secret has two sources; keep one");
		if (secret_keys[i].origin == SECRET_FILE
		        ? !config_read_path(paths, node, "the gateway's token", &text, err)
		        : !node_text(node, &text, err))
			return false;
		*source = (struct secret_source){ secret_keys[i].origin, xstrdup(text),
			                          secret_keys[i].password };
	}
	if (!source->where)
		source->where = openclaw_find(upstream->openclaw_config);
	return true;
}

bool
config_read_upstream(struct upstream_config *upstream, struct config_paths *paths,
                     const struct node *node, struct error *err)
{
	static const char *const keys[] = { "url",          "openclawConfig",     "tokenFile",
		                            "passwordFile", "tokenEnv",           "passwordEnv",
		                            "insecure",     "allowUnjailedTurns", NULL };
	const struct node *url = node_get(node, "url");
	bool insecure = false;

	upstream->url = DEFAULT_UPSTREAM;
	if (!node_map(node, keys, err) || !node_text(url, &upstream->url, err) ||
	    !node_bool(node_get(node, "insecure"), &insecure, err) ||
	    !node_bool(node_get(node, "allowUnjailedTurns"), &upstream->allow_unjailed_turns,
	               err) ||
	    !config_read_path(paths, node_get(node, "openclawConfig"), NULL,
	                      &upstream->openclaw_config, err))
		return false;
	if (!endpoint_parse_url(upstream->url, &upstream->endpoint, err))
		return blame(url, err);
	if (!upstream->endpoint.loopback && !insecure)
		return node_error(url, err,
		                  "the gateway's token would cross the network unencrypted; use a "
		                  "loopback address, or set `insecure: true` under `upstream`");
	return read_secret(upstream, paths, node, err);
}

/* As browsers send it: in lower case, without a path, and without its scheme's own port. */
static char *
canonical_name(const char *text, bool origin)
{
	autofree char *lower = xstrdup(text);

	for (size_t i = 0; lower[i]; i++)
		lower[i] = (char)tolower((unsigned char)lower[i]);

	struct slice name = slice_of(lower);
	const char *scheme = "";

	if (origin) {
		bool tls = slice_starts(name, "https://");
		const char *port = tls ? ":443" : ":80";

		scheme = tls ? "https://" : "http://";
		name.len -= slice_ends(name, "/");
		name.len -= slice_ends(name, port) ? strlen(port) : 0;
	}

	autofree char *host = slice_dup(slice_skip(name, strlen(scheme)));

	if (!slice_starts(name, scheme) || !*host ||
	    strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != strlen(host))
		return NULL;
	return slice_dup(name);
}

static bool
read_names(const struct node *list, bool origin, const char ***out, struct error *err)
{
	*out = xcalloc(node_count(list) + 1, sizeof(**out));
	for (size_t i = 0; i < node_count(list); i++) {
		const char *text = "";

		if (!node_text(node_item(list, i), &text, err))
			return false;
		(*out)[i] = canonical_name(text, origin);
		if (!(*out)[i])
			return node_error(node_item(list, i), err, "\"%s\" is not one exact %s",
			                  text,
			                  origin ? "origin, such as https://agent.example.com"
			                         : "host, such as agent.example.com:8443");
	}
	return true;
}

static bool
read_proxies(const struct node *list, struct ip_ranges *out, struct error *err)
{
	out->items = xcalloc(node_count(list) + 1, sizeof(*out->items));
	for (; out->count < node_count(list); out->count++) {
		const struct node *node = node_item(list, out->count);
		struct ip_range *range = &out->items[out->count];
		const char *text = "";

		if (!node_text(node, &text, err))
			return false;
		if (!ip_range_parse(slice_of(text), range))
			return node_error(
			    node, err,
			    "\"%s\" is not the address that a proxy connects from, such "
			    "as 127.0.0.1 or 10.0.0.0/24",
			    text);
		if (slice_ends(slice_of(text), "/0"))
			return node_error(node, err,
			                  "%s would let any client choose its address in the log; "
			                  "list the proxy alone",
			                  text);
	}
	return true;
}

bool
config_read_listener(struct listener_config *out, struct config_paths *paths,
                     const struct node *node, const char *text, struct error *err)
{
	static const char *const keys[] = { "address",        "certificate", "key",
		                            "insecure",       "origins",     "hosts",
		                            "trustedProxies", NULL };
	/* `listen: HOST:PORT` is short for its address alone. */
	const struct node *map = node && node->kind == NODE_TEXT ? NULL : node;
	const struct node *address = map ? node_get(map, "address") : node;
	bool insecure = false;

	if (!node_map(map, keys, err) || !node_text(address, &text, err) ||
	    !node_bool(node_get(map, "insecure"), &insecure, err) ||
	    !config_read_path(paths, node_get(map, "certificate"), NULL, &out->certificate, err) ||
	    !config_read_path(paths, node_get(map, "key"), TLS_KEY, &out->key, err) ||
	    !read_names(node_get(map, "origins"), true, &out->origins, err) ||
	    !read_names(node_get(map, "hosts"), false, &out->hosts, err) ||
	    !read_proxies(node_get(map, "trustedProxies"), &out->proxies, err))
		return false;
	if (!endpoint_parse(slice_of(text), &out->endpoint, err))
		return blame(address, err);
	if (!out->certificate != !out->key)
		return node_error(node, err, "TLS needs both `certificate` and `key`");
	if (!out->endpoint.loopback && !out->certificate && !insecure)
		return node_error(
		    address, err,
		    "%s is beyond loopback, so tokens would cross the network "
		    "unencrypted; add `certificate` and `key`, or `insecure: true` if "
		    "something else encrypts them",
		    text);
	return true;
}

static void
free_names(const char **names)
{
	for (size_t i = 0; names && names[i]; i++)
		free((char *)names[i]);
	free(names);
}

void
listener_config_free(struct listener_config *listener)
{
	free_names(listener->origins);
	free_names(listener->hosts);
	free(listener->proxies.items);
}
