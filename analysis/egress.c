#include "analysis/egress.h"

#include "base/json_path.h"

static bool
read_attempt(struct attempt *attempt, struct buf *path, const char *method, const char *where,
             struct error *err)
{
	struct url url;

	if (strcmp(method, "CONNECT") == 0)
		return destination_parse(slice_of(where), 0, &attempt->to) ||
		       error_as(err, REASON_USAGE, "CONNECT takes HOST:PORT");
	if (!url_parse(slice_of(where), &url) || !url_canonical_path(url.target, path))
		return error_as(err, REASON_USAGE,
		                "give a method and a URL whose path reads one way, as in GET "
		                "https://example.com/a; or CONNECT HOST:PORT");
	attempt->to = url.to;
	attempt->method = method;
	attempt->path = path->data;
	return true;
}

json_t *
egress_explain(const struct jail_policy *jail, const char *program, const char *method,
               const char *where, struct error *err)
{
	json_auto_t *programs = program ? json_pack("[o]", json_text(slice_of(program))) : NULL;
	struct attempt attempt = { programs };
	autobuf struct buf path = { 0 };
	autobuf struct buf message = { 0 };

	if (!read_attempt(&attempt, &path, method, where, err))
		return NULL;
	const struct egress_rule *rule = egress_decide(&jail->allow, &attempt);
	bool inspected = egress_inspects(&jail->allow, &attempt);

	if (!rule && inspected && !attempt.method)
		buf_puts(&message, "each request there is checked; ask about a method and a URL");
	else if (!rule)
		egress_refusal(&message, &attempt);
	return json_pack("{so so ss ss* ss ss* sO* ss ss*}", "jail",
	                 json_text(slice_of(jail->name)), "method", json_text(slice_of(method)),
	                 "destination", destination_format(&attempt.to, 0).text, "path",
	                 attempt.path, "decision",
	                 !rule        ? "deny"
	                 : rule->hold ? "hold"
	                              : "allow",
	                 "rule", rule ? rule->name : NULL, "written", rule ? rule->written : NULL,
	                 "tls", inspected ? "inspected" : "untouched", "message", message.data);
}

json_t *
egress_map(void)
{
	json_t *jails = json_array();
	struct error ignored;

	for (size_t i = 0; jail_policy_shipped(i); i++) {
		CLEANUP(jail_policy_cleanup)
		struct jail_policy *jail = jail_policy_load(jail_policy_shipped(i), &ignored);

		if (jail)
			json_array_append_new(jails,
			                      json_pack("{ss so}", "name", jail->name, "allow",
			                                egress_rules_describe(&jail->allow)));
	}
	return jails;
}

static const char *
private_data(const struct jail_policy *jail, bool is_agents)
{
	for (size_t i = 0; i < jail->mount_count; i++)
		if (jail->mounts[i].source)
			return jail->mounts[i].source;
	return is_agents ? "the agent's workspace" : NULL;
}

/* A host that has one of the operator's keys is taken to be trusted. */
static bool
brings_untrusted_input(const struct egress_rule *rule)
{
	return !rule->credential;
}

/* A read carries data too, in its URL; that counts where the reader could choose the host. */
static bool
is_way_out(const struct egress_rule *rule)
{
	size_t reads =
	    (size_t)json_has_str(rule->methods, "GET") + json_has_str(rule->methods, "HEAD");

	return !rule->hold && (!rule->methods || json_array_size(rule->methods) > reads ||
	                       strpbrk(rule->host, "*/"));
}

static json_t *
first_rule(const struct jail_policy *jail, bool (*is)(const struct egress_rule *rule))
{
	for (size_t i = 0; i < jail->allow.count; i++)
		if (is(&jail->allow.items[i]))
			return jail->allow.items[i].written;
	return NULL;
}

json_t *
egress_find_leak(const struct jail_policy *jail, bool is_agents)
{
	const char *data = private_data(jail, is_agents);
	json_t *input = first_rule(jail, brings_untrusted_input);
	json_t *way_out = first_rule(jail, is_way_out);

	if (!data || !input || !way_out)
		return NULL;
	return json_pack("{so so sO sO}", "jail", json_text(slice_of(jail->name)), "privateData",
	                 json_text(slice_of(data)), "untrustedInput", input, "wayOut", way_out);
}
