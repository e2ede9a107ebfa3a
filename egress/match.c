/* The decision. It reads no clock, file or network, and is safe on any thread. */
#include "base/json_path.h"
#include "base/text.h"
#include "egress/rules.h"

/* A server may decode an escaped slash, so only ** steps over one. */
static bool
segment_matches(struct slice pattern, struct slice segment)
{
	bool hides_slash = slice_has(segment, SLICE("%2F")) || slice_has(segment, SLICE("%5C"));

	return hides_slash ? slice_eq(pattern, segment) : text_match(pattern, segment);
}

/* On a mismatch, the last ** takes one more segment; so the work is at most quadratic. */
static bool
path_matches(struct slice pattern, struct slice path)
{
	struct slice after_stars = NO_SLICE, retry = NO_SLICE, wanted, segment;
	bool starred = false;

	while (pattern.ptr || path.ptr) {
		bool more = slice_split(&pattern, '/', &wanted);

		if (more && slice_is(wanted, "**")) {
			starred = true;
			after_stars = pattern;
			retry = path;
		} else if (!more || !slice_split(&path, '/', &segment) ||
		           !segment_matches(wanted, segment)) {
			if (!starred || !slice_split(&retry, '/', &segment))
				return false;
			pattern = after_stars;
			path = retry;
		}
	}
	return true;
}

static bool
any_path_matches(const json_t *patterns, struct slice path)
{
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (path_matches(json_slice(json_array_get(patterns, i)), path))
			return true;
	return false;
}

static bool
program_matches(const struct egress_rule *rule, const json_t *programs)
{
	for (size_t i = 0; i < json_array_size(programs); i++)
		if (any_path_matches(rule->binaries, json_slice(json_array_get(programs, i))))
			return true;
	return !rule->binaries;
}

static bool
port_matches(const struct egress_rule *rule, uint16_t port)
{
	for (size_t i = 0; i < json_array_size(rule->ports); i++)
		if (json_integer_value(json_array_get(rule->ports, i)) == port)
			return true;
	return !rule->ports && (port == url_usual_port(false) || port == url_usual_port(true));
}

static bool
host_matches(const struct egress_rule *rule, const struct destination *to)
{
	if (rule->by_address)
		return to->literal && ip_range_names(rule->range, to->ip);
	if (to->literal)
		return strcmp(rule->host, "*") == 0 && ip_classify(to->ip) == IP_PUBLIC;
	return text_match(slice_of(rule->host), slice_of(to->host));
}

bool
egress_rule_covers(const struct egress_rule *rule, const struct attempt *attempt)
{
	return port_matches(rule, attempt->to.port) && host_matches(rule, &attempt->to) &&
	       program_matches(rule, attempt->programs);
}

static bool
allows(const struct egress_rule *rule, const struct attempt *attempt)
{
	if (!egress_rule_covers(rule, attempt))
		return false;
	if (!attempt->method)
		return !egress_rule_inspects(rule);
	return (!rule->methods || json_has_str(rule->methods, attempt->method)) &&
	       (!rule->paths || any_path_matches(rule->paths, slice_of(attempt->path)));
}

bool
egress_rule_inspects(const struct egress_rule *rule)
{
	return rule->methods || rule->paths || rule->credential || rule->storage;
}

bool
egress_inspects(const struct egress_rules *rules, const struct attempt *attempt)
{
	for (size_t i = 0; i < rules->count; i++)
		if (egress_rule_inspects(&rules->items[i]) &&
		    egress_rule_covers(&rules->items[i], attempt))
			return true;
	return false;
}

const struct egress_rule *
egress_decide(const struct egress_rules *rules, const struct attempt *attempt)
{
	const struct egress_rule *holding = NULL;

	if (!attempt->method && egress_inspects(rules, attempt))
		return NULL;
	/* No wider rule may take a request past the check of its link. */
	for (size_t i = 0; i < rules->count; i++)
		if (rules->items[i].storage && egress_rule_covers(&rules->items[i], attempt))
			return allows(&rules->items[i], attempt) ? &rules->items[i] : NULL;
	for (size_t i = 0; i < rules->count; i++) {
		const struct egress_rule *rule = &rules->items[i];

		if (!allows(rule, attempt))
			continue;
		if (!rule->hold)
			return rule;
		holding = holding ? holding : rule;
	}
	return holding;
}

bool
egress_may_dial(const struct egress_rules *rules, const struct egress_rule *rule,
                const struct attempt *attempt, struct ip ip)
{
	enum ip_class class = ip_classify(ip);
	struct attempt direct = { attempt->programs, destination_of(ip, attempt->to.port) };
	struct ip_range range;

	if (class == IP_PUBLIC || (rule->by_address && ip_range_names(rule->range, ip)) ||
	    (class == IP_LOOPBACK && strcmp(rule->host, "localhost") == 0))
		return true;
	/* The core has checked that gatelatch.yaml names this very host. */
	if (rule->storage && (class == IP_PRIVATE || class == IP_LOOPBACK))
		return true;
	for (size_t i = 0; i < json_array_size(rule->addresses); i++)
		if (ip_range_parse(json_slice(json_array_get(rule->addresses, i)), &range) &&
		    ip_range_names(range, ip))
			return true;

	/*
	 * A name adds nothing to a tunnel to the address itself. Permission for one request is not
	 * enough, since the connection is kept for others.
	 */
	rule = egress_decide(rules, &direct);
	return rule && !rule->hold && !rule->max_sent && !rule->rate.count;
}

void
egress_suggest(struct buf *out, const struct attempt *attempt, const struct ip *resolved)
{
	const json_t *program = json_array_get(attempt->programs, 0);
	json_auto_t *rule =
	    json_pack("{ss s[i]}", "host", attempt->to.host, "ports", attempt->to.port);

	if (program)
		json_object_set_new(rule, "binaries",
		                    json_pack("[o]", json_text(json_slice(program))));
	if (attempt->method) {
		json_object_set_new(rule, "methods", json_pack("[s]", attempt->method));
		json_object_set_new(rule, "paths", json_pack("[s]", attempt->path));
	}
	if (resolved)
		json_object_set_new(rule, "addresses", json_pack("[s]", ip_format(*resolved).text));
	json_append(out, rule);
}

void
egress_refusal(struct buf *out, const struct attempt *attempt)
{
	buf_printf(out, "no rule allows %s %s%s; add to the jail's network.allow: ",
	           attempt->method ? attempt->method : "a connection to",
	           destination_format(&attempt->to, 0).text, attempt->path ? attempt->path : "");
	egress_suggest(out, attempt, NULL);
}
