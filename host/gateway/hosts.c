/* The hosts among the gateway's needs. */
#include "base/alloc.h"
#include "base/net/url.h"
#include "host/gateway/known.h"
#include "host/gateway/needs.h"

/* The ends of the keys whose value is a URL to dial. */
static const char *const url_keys[] = {
	"url", "Url", "apiRoot", "endpoint", "homeserver", "proxy"
};

struct search {
	json_t *needs;
	const struct node *services;
	unsigned own_port;
};

static void
add_server(const struct search *search, const char *text)
{
	bool socket = slice_starts(slice_of(text), "ws");
	autofree char *http = xasprintf("%s%s", socket ? "http" : "", &text[socket ? 2 : 0]);
	struct url url;

	if (!url_parse(slice_of(http), &url))
		return;

	autofree char *key = xasprintf("server %s", destination_format(&url.to, 0).text);
	bool local = url.to.literal ? ip_classify(url.to.ip) == IP_LOOPBACK
	                            : strcmp(url.to.host, "localhost") == 0;

	/* The jail would listen there in the gateway's place. */
	if (!local || url.to.port != search->own_port)
		json_object_set_new(search->needs, key, json_array());
}

static void
add_service(const struct search *search, struct slice name)
{
	autofree char *id = slice_dup(name);
	const struct node *hosts = node_get(search->services, id);

	for (size_t i = 0; i < node_count(hosts); i++) {
		const char *host = node_item(hosts, i)->text;
		autofree char *key = xasprintf("host %s", host);

		if (strchr(host, '/'))
			add_server(search, host);
		else
			json_object_set_new(search->needs, key, json_array());
	}
}

static bool
is_off(const json_t *section)
{
	return json_is_false(json_object_get(section, "enabled"));
}

static void
add_urls(const struct search *search, const char *key, json_t *value)
{
	const char *name;
	json_t *inner;
	size_t i;

	/* A channel's webhook is where its service finds the gateway. */
	if (is_off(value) || strcmp(key, "webhookUrl") == 0)
		return;
	for (i = 0; json_is_string(value) && i < COUNT(url_keys); i++)
		if (slice_ends(slice_of(key), url_keys[i]))
			add_server(search, json_string_value(value));
	json_object_foreach (value, name, inner)
		add_urls(search, name, inner);
	json_array_foreach (value, i, inner)
		add_urls(search, key, inner);
}

/* A model is PROVIDER/NAME, as a value or as a key. */
static void
add_model(const struct search *search, struct slice text)
{
	struct slice provider;

	if (slice_has(text, SLICE("/")) && slice_split(&text, '/', &provider))
		add_service(search, provider);
}

static void
add_models(const struct search *search, json_t *value)
{
	const char *name;
	json_t *inner;
	size_t i;

	add_model(search, json_slice(value));
	json_object_foreach (value, name, inner) {
		add_model(search, slice_of(name));
		add_models(search, inner);
	}
	json_array_foreach (value, i, inner)
		add_models(search, inner);
}

void
needs_add_hosts(json_t *needs, const struct openclaw *oc)
{
	CLEANUP(node_cleanup) struct node *known = known_load();
	const struct search search = { needs, node_get(known, "services"), openclaw_port(oc) };
	const struct node *named = node_get(known, "named");
	const struct node *dialled = node_get(known, "dialled");
	const char *name;
	json_t *entry;

	for (size_t i = 0; i < node_count(named); i++)
		json_object_foreach (json_at(oc->config, node_item(named, i)->text), name, entry)
			if (!is_off(entry))
				add_service(&search, slice_of(name));
	for (size_t i = 0; i < node_count(dialled); i++)
		add_urls(&search, "", json_at(oc->config, node_item(dialled, i)->text));
	json_object_foreach (json_at(oc->config, "auth.profiles"), name, entry)
		add_service(&search, slice_of(json_get_str(entry, "provider")));
	if (!is_off(json_at(oc->config, "models.catalogRefresh")))
		add_service(&search, SLICE("catalog"));
	add_models(&search, json_object_get(oc->config, "agents"));
}
