/* A pattern stands for itself here: only a pattern that is as wide matches its star. */
#include "analysis/grid.h"

#include <stdio.h>

#include "egress/rules.h"

#define OTHER_METHOD "OTHER"
#define OTHER_PATH "/*/**"
/* Fills the host part of a range. Repeated, it is a public address in both families. */
#define SOME_BYTE 0x2b

enum reach {
	REACH_NONE,
	REACH_HOLD,
	REACH_ALLOW,
};

struct cell {
	const struct egress_rules *rules;
	json_t *deciding;
	unsigned reaches; /* a bit for each that was seen */
};

/* Takes value. */
static void
add_once(json_t *array, json_t *value)
{
	size_t i = 0;

	while (i < json_array_size(array) && !json_equal(json_array_get(array, i), value))
		i++;
	if (i == json_array_size(array))
		json_array_append(array, value);
	json_decref(value);
}

static enum reach
try_attempt(struct cell *cell, const struct attempt *attempt)
{
	const struct egress_rule *rule = egress_decide(cell->rules, attempt);
	enum reach reach = !rule ? REACH_NONE : rule->hold ? REACH_HOLD : REACH_ALLOW;

	if (rule)
		add_once(cell->deciding, json_integer(rule - cell->rules->items));
	cell->reaches |= 1U << reach;
	return reach;
}

static void
try_requests(struct cell *cell, struct attempt attempt, const struct egress_rule *rule)
{
	for (size_t m = 0; m == 0 || m < json_array_size(rule->methods); m++) {
		for (size_t p = 0; p == 0 || p < json_array_size(rule->paths); p++) {
			attempt.method =
			    json_string_value(json_array_get(rule->methods, m)) ?: OTHER_METHOD;
			attempt.path =
			    json_string_value(json_array_get(rule->paths, p)) ?: OTHER_PATH;
			try_attempt(cell, &attempt);
		}
	}
}

/* What a request gets that no rule singles out; if that is nothing, the most that any gets. */
static json_t *
describe_cell(const struct egress_rules *rules, struct destination to, const json_t *program)
{
	static const char *const names[] = { "none", "hold", "allow" };
	json_auto_t *programs = json_is_null(program) ? json_array() : json_pack("[O]", program);
	const struct attempt other = { programs, to, OTHER_METHOD, OTHER_PATH };
	struct cell cell = { rules, json_array() };
	enum reach reach = try_attempt(&cell, &other);

	for (size_t i = 0; i < rules->count; i++) {
		if (egress_rule_inspects(&rules->items[i]) &&
		    egress_rule_covers(&rules->items[i], &other))
			try_requests(&cell, other, &rules->items[i]);
	}
	for (enum reach most = REACH_ALLOW; reach == REACH_NONE && most > REACH_NONE; most--)
		reach = cell.reaches & 1U << most ? most : reach;
	return json_pack("{ss sb so}", "decision", names[reach], "partial",
	                 cell.reaches != 1U << reach, "rules", cell.deciding);
}

static struct destination
destination_in(const struct egress_rule *rule, uint16_t port)
{
	struct destination to = { .port = port };
	struct ip ip = rule->range.base;

	if (!rule->by_address) {
		snprintf(to.host, sizeof(to.host), "%s", rule->host);
		return to;
	}
	for (unsigned bit = rule->range.bits; bit < IP_BITS; bit++) {
		unsigned mask = 0x80U >> bit % 8;

		ip.bytes[bit / 8] = (ip.bytes[bit / 8] & ~mask) | (SOME_BYTE & mask);
	}
	return destination_of(ip, port);
}

/* A host's ports share a row where they fare alike. */
static void
add_port(json_t *rows, const struct egress_rules *rules, const struct egress_rule *rule,
         const json_t *programs, json_int_t port)
{
	json_auto_t *cells = json_array();
	json_t *each;
	size_t i;

	json_array_foreach (programs, i, each)
		json_array_append_new(
		    cells, describe_cell(rules, destination_in(rule, (uint16_t)port), each));
	json_array_foreach (rows, i, each) {
		if (strcmp(json_get_str(each, "host"), rule->host) == 0 &&
		    json_equal(json_object_get(each, "cells"), cells)) {
			add_once(json_object_get(each, "ports"), json_integer(port));
			return;
		}
	}
	json_array_append_new(
	    rows, json_pack("{ss s[I] sO}", "host", rule->host, "ports", port, "cells", cells));
}

static json_t *
grid_of(const struct egress_rules *rules)
{
	json_auto_t *usual = json_pack("[ii]", url_usual_port(false), url_usual_port(true));
	json_t *programs = json_array();
	json_t *rows = json_array();
	json_t *each;
	size_t at;

	for (size_t i = 0; i < rules->count; i++) {
		if (!rules->items[i].binaries)
			add_once(programs, json_null());
		json_array_foreach (rules->items[i].binaries, at, each)
			add_once(programs, json_incref(each));
	}
	for (size_t i = 0; i < rules->count; i++) {
		const json_t *ports = rules->items[i].ports ?: usual;

		json_array_foreach (ports, at, each)
			add_port(rows, rules, &rules->items[i], programs, json_integer_value(each));
	}
	return json_pack("{so so}", "programs", programs, "rows", rows);
}

bool
grids_add(json_t *jails, struct error *err)
{
	json_t *jail;
	size_t i;

	json_array_foreach (jails, i, jail) {
		CLEANUP(egress_rules_free) struct egress_rules rules = { 0 };
		autobuf struct buf text = { 0 };

		json_append(&text, json_object_get(jail, "allow"));

		CLEANUP(node_cleanup)
		struct node *list = node_parse("allow", buf_slice(&text), err);

		if (!list || !egress_rules_read(&rules, list, err))
			return false;
		json_object_set_new(jail, "grid", grid_of(&rules));
	}
	return true;
}
