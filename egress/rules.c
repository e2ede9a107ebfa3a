/* Reading rules. */
#include "egress/rules.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/encode.h"

#define MAX_RULES 1024
#define KEY_TYPE_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-@."
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-"

EMBED(shipped_sets, "egress/sets.yaml")

static const char *const keys[] = {
	"name", "host", "ports",   "binaries", "methods", "paths",   "addresses", "credential",
	"hold", "rate", "maxSent", "sshKey",   "hostKey", "storage", NULL,
};

/* Returns what is expected in place of text, or NULL if it is good. */
typedef const char *fault_fn(const char *text);

bool
egress_is_reader(const char *program)
{
	return strcmp(program, PROGRAM_WEB_FETCH) == 0 ||
	       strcmp(program, PROGRAM_ATTACHMENT) == 0 || strcmp(program, PROGRAM_PREVIEW) == 0;
}

static const char *
binary_fault(const char *text)
{
	return text[0] == '/' || egress_is_reader(text)
	           ? NULL
	           : "a whole path inside the jail, such as /usr/bin/curl";
}

static const char *
method_fault(const char *text)
{
	return text[0] && !text[strspn(text, CAPITALS)] ? NULL
	                                                : "a method in capitals, such as GET";
}

static const char *
path_fault(const char *text)
{
	autobuf struct buf canonical = { 0 };
	struct slice rest = slice_of(text);

	if (!url_canonical_path(rest, &canonical) || strcmp(canonical.data, text) != 0)
		return "a path such as /v1/**, without a query, //, .. or needless escapes";
	for (struct slice segment; slice_split(&rest, '/', &segment);)
		if (slice_has(segment, SLICE("**")) && segment.len > 2)
			return "a path in which ** stands alone between slashes";
	return NULL;
}

static const char *
range_fault(const char *text)
{
	struct ip_range range;

	return ip_range_parse(slice_of(text), &range) ? NULL
	                                              : "an address or range, such as 10.0.0.0/8";
}

static json_t *
read_item(const struct node *node, fault_fn *fault, struct error *err)
{
	const char *text = "";
	int64_t port = 0;

	if (!fault && node->kind != NODE_NULL)
		return node_int(node, 1, UINT16_MAX, &port, err) ? json_integer(port) : NULL;
	if (!node_text(node, &text, err))
		return NULL;
	const char *expected = fault ? fault(text) : "a port";

	if (!expected)
		return json_text(slice_of(text));
	node_fill(node, err, "expected %s; not \"%s\"", expected, text);
	return NULL;
}

/* Without fault, the items are ports. */
static bool
read_list(struct egress_rule *rule, const struct node *map, const char *key, fault_fn *fault,
          const json_t **out, struct error *err)
{
	const struct node *list = node_get(map, key);

	if (!list)
		return true;
	json_t *items = json_array();

	json_object_set_new(rule->written, key, items);
	*out = items;
	for (size_t i = 0; i < node_count(list); i++)
		if (json_array_append_new(items, read_item(node_item(list, i), fault, err)) != 0)
			return false;
	return true;
}

static bool
read_text(struct egress_rule *rule, const struct node *map, const char *key, const char **out,
          struct error *err)
{
	const char *text = NULL;

	if (!node_text(node_get(map, key), &text, err))
		return false;
	if (text)
		json_object_set_new(rule->written, key, json_text(slice_of(text)));
	*out = json_get_str(rule->written, key);
	return true;
}

static bool
read_host(struct egress_rule *rule, const struct node *map, struct error *err)
{
	struct destination name = { 0 };

	if (!read_text(rule, map, "host", &rule->host, err))
		return false;
	if (!rule->host)
		return node_error(map, err, "a rule needs a host, as in {host: example.com}");
	struct slice text = slice_of(rule->host);
	bool wild = slice_starts(text, "*.");

	rule->by_address = ip_range_parse(text, &rule->range);
	if (rule->by_address || slice_is(text, "*"))
		return true;
	if (!destination_set_host(&name, slice_skip(text, wild ? 2 : 0)) || name.literal)
		return node_error(
		    map, err,
		    "host is a name, *.NAME, *, an address or a range, without a scheme, "
		    "port or path; not \"%s\"",
		    rule->host);
	json_object_set_new(rule->written, "host",
	                    json_sprintf("%s%s", wild ? "*." : "", name.host));
	rule->host = json_get_str(rule->written, "host");
	return true;
}

static bool
read_caps(struct egress_rule *rule, const struct node *map, struct error *err)
{
	const struct node *rate = node_get(map, "rate");
	const struct node *sent = node_get(map, "maxSent");
	const char *text;

	if ((rate && !node_rate(rate, &rule->rate, err)) || !node_size(sent, &rule->max_sent, err))
		return false;
	if (sent && rule->max_sent == 0)
		return node_error(sent, err, "maxSent is more than 0; remove it for no cap");
	return read_text(rule, map, "rate", &text, err) &&
	       read_text(rule, map, "maxSent", &text, err);
}

static bool
is_host_key(const char *text)
{
	struct slice rest = slice_of(text), type;
	autobuf struct buf key = { 0 };

	/* The key itself begins with its type. */
	return slice_split(&rest, ' ', &type) && type.len > 0 &&
	       type.len == strspn(text, KEY_TYPE_LETTERS) && base64_decode(&key, rest) &&
	       slice_has(buf_slice(&key), type);
}

static bool
read_ssh_key(struct egress_rule *rule, const struct node *map, struct error *err)
{
	if (!read_text(rule, map, "sshKey", &rule->ssh_key, err) ||
	    !read_text(rule, map, "hostKey", &rule->host_key, err))
		return false;
	if (!rule->ssh_key && !rule->host_key)
		return true;
	if (!rule->ssh_key || rule->ssh_key[0] != '/')
		return node_error(map, err, "sshKey is the whole path of a private key, without ~");
	if (rule->host[0] == '*' || strchr(rule->host, '/') || !rule->ports ||
	    egress_rule_inspects(rule))
		return node_error(map, err,
		                  "a rule with sshKey has one host and its ports, as in {host: "
		                  "github.com, ports: [22]}, and no methods, paths or credential");
	return (rule->host_key && is_host_key(rule->host_key)) ||
	       node_error(map, err,
	                  "sshKey needs the server's hostKey, as in \"ssh-ed25519 AAAA...\": the "
	                  "two words after the name in `ssh-keygen -F %s`",
	                  rule->host);
}

/* A blank condition would otherwise be no condition, which is the opposite of what it says. */
static bool
check_filled(const struct node *map, struct error *err)
{
	for (size_t i = 0; i < map->count; i++)
		if (node_count(node_get(map, map->children[i].key)) == 0)
			return node_error(&map->children[i], err,
			                  "%s is empty; fill it in, or remove it",
			                  map->children[i].key);
	return true;
}

static struct node *
parse_sets(struct error *err)
{
	return node_parse("shipped rules", shipped_sets(), err);
}

static bool
read_rule(struct egress_rules *rules, const struct node *map, struct error *err)
{
	if (rules->count == MAX_RULES)
		return node_error(map, err, "more than %d rules; use *.NAME or a range", MAX_RULES);
	rules->items = xreallocarray(rules->items, rules->count + 1, sizeof(*rules->items));

	struct egress_rule *rule = &rules->items[rules->count++];

	*rule = (struct egress_rule){ .written = json_object() };
	if (!node_map(map, keys, err) || !check_filled(map, err) || !read_host(rule, map, err) ||
	    !read_list(rule, map, "ports", NULL, &rule->ports, err) ||
	    !read_list(rule, map, "binaries", binary_fault, &rule->binaries, err) ||
	    !read_list(rule, map, "methods", method_fault, &rule->methods, err) ||
	    !read_list(rule, map, "paths", path_fault, &rule->paths, err) ||
	    !read_list(rule, map, "addresses", range_fault, &rule->addresses, err) ||
	    !read_text(rule, map, "credential", &rule->credential, err) ||
	    !read_text(rule, map, "storage", &rule->storage, err) ||
	    !read_text(rule, map, "name", &rule->name, err) ||
	    !node_bool(node_get(map, "hold"), &rule->hold, err) || !read_caps(rule, map, err) ||
	    !read_ssh_key(rule, map, err))
		return false;
	if (rule->storage && (rule->credential || rule->paths))
		return node_error(map, err, "a rule with storage takes no credential or paths");
	if (rule->hold)
		json_object_set_new(rule->written, "hold", json_true());
	if (!rule->name)
		json_object_set_new(rule->written, "name", json_string(rule->name = rule->host));
	return true;
}

/* item is a set's name, or {set, hold, binaries}, which gives each of its rules the last two. */
static bool
read_set(struct egress_rules *rules, const struct node *item, struct error *err)
{
	static const char *const set_keys[] = { "set", "hold", "binaries", NULL };
	const struct node *map = item->kind == NODE_TEXT ? NULL : item;
	CLEANUP(node_cleanup) struct node *sets = parse_sets(err);
	autobuf struct buf known = { 0 };
	const char *name = "";

	if (!node_text(map ? node_get(map, "set") : item, &name, err) ||
	    (map && (!node_map(map, set_keys, err) || !check_filled(map, err))))
		return false;

	const struct node *set = node_get(sets, name);

	for (size_t i = 0; i < node_count(set); i++) {
		if (!read_rule(rules, node_item(set, i), err))
			return false;

		struct egress_rule *rule = &rules->items[rules->count - 1];

		if (!read_list(rule, map, "binaries", binary_fault, &rule->binaries, err) ||
		    !node_bool(node_get(map, "hold"), &rule->hold, err))
			return false;
		if (rule->hold)
			json_object_set_new(rule->written, "hold", json_true());
	}
	for (size_t i = 0; !set && sets && i < sets->count; i++)
		buf_printf(&known, ", %s", sets->children[i].key);
	return set ||
	       node_error(item, err, "expected a rule such as {host: %s}, or a shipped set%s", name,
	                  buf_str(&known));
}

/* By what a rule says, so that nothing else can pass for such a set before an approver. */
bool
egress_rules_find_sets(struct egress_rules *rules, struct error *err)
{
	CLEANUP(node_cleanup) struct node *sets = parse_sets(err);
	CLEANUP(egress_rules_free) struct egress_rules shipped = { 0 };

	for (size_t i = 0; sets && i < sets->count; i++) {
		const struct node *set = &sets->children[i];

		for (size_t j = 0; j < node_count(set); j++) {
			if (!read_rule(&shipped, node_item(set, j), err))
				return false;
			snprintf(shipped.items[shipped.count - 1].set, EGRESS_SET_SIZE, "%s",
			         set->key);
		}
	}
	for (size_t i = 0; i < rules->count; i++) {
		struct egress_rule *rule = &rules->items[i];
		json_auto_t *bare = json_copy(rule->written);

		json_object_del(bare, "hold");
		json_object_del(bare, "binaries");
		for (size_t j = 0; rule->hold && rule->methods && j < shipped.count; j++)
			if (json_equal(bare, shipped.items[j].written))
				memcpy(rule->set, shipped.items[j].set, sizeof(rule->set));
	}
	return sets != NULL;
}

bool
egress_rules_read(struct egress_rules *rules, const struct node *list, struct error *err)
{
	for (size_t i = 0; i < node_count(list); i++) {
		const struct node *item = node_item(list, i);

		if (!(item->kind == NODE_TEXT || node_get(item, "set") ? read_set : read_rule)(
		        rules, item, err))
			return false;
	}
	return true;
}

bool
egress_rules_add(struct egress_rules *rules, const json_t *list, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (!list)
		return true;
	buf_puts(&text, "{\"allow\":");
	json_append(&text, list);
	buf_putc(&text, '}');

	CLEANUP(node_cleanup) struct node *root = node_parse("the launch", buf_slice(&text), err);

	return root && egress_rules_read(rules, node_get(root, "allow"), err);
}

void
egress_rules_free(struct egress_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		json_decref(rules->items[i].written);
	free(rules->items);
	*rules = (struct egress_rules){ 0 };
}

json_t *
egress_rules_describe(const struct egress_rules *rules)
{
	json_t *all = json_array();

	for (size_t i = 0; i < rules->count; i++)
		json_array_append(all, rules->items[i].written);
	return all;
}
