#include "analysis/witness.h"

#include "base/alloc.h"

/* Stands for a star. No policy is likely to single out a name with this in it. */
#define FILLER "zq"

/* Where patterns come from. A witness takes at most one from each. */
enum source {
	FROM_SCOPE,
	FROM_RULE_AGENT,
	FROM_RULE,
	FROM_CLAIM_AGENT,
	FROM_CLAIM,
	FROM_CATALOG,
	SOURCES,
};

struct pools {
	json_t *subjects[SOURCES], *agents[SOURCES], *files[SOURCES], *paths[SOURCES];
};

static struct slice
before_star(struct slice pattern)
{
	struct slice head = pattern;

	(void)slice_split(&pattern, '*', &head);
	return head;
}

static struct slice
after_star(struct slice pattern)
{
	struct slice tail = pattern;

	while (slice_split(&pattern, '*', &tail))
		continue;
	return tail;
}

void
witness_of(struct buf *out, const struct slice *patterns, size_t count)
{
	struct slice head = SLICE("");
	struct slice tail = SLICE("");

	for (size_t i = 0; i < count; i++) {
		if (!slice_has(patterns[i], SLICE("*"))) {
			buf_add(out, patterns[i]);
			return;
		}
		head = before_star(patterns[i]).len > head.len ? before_star(patterns[i]) : head;
		tail = after_star(patterns[i]).len > tail.len ? after_star(patterns[i]) : tail;
	}
	buf_add(out, head);
	buf_puts(out, FILLER);
	for (size_t i = 0; i < count; i++) {
		struct slice inner =
		    slice_head(patterns[i], patterns[i].len - after_star(patterns[i]).len);
		struct slice part;

		inner = slice_skip(inner, before_star(patterns[i]).len);
		while (slice_split(&inner, '*', &part))
			buf_printf(out, "%.*s%s", SLICE_ARG(part), part.len ? FILLER : "");
	}
	buf_add(out, tail);
}

static void
put(json_t **set, struct slice name)
{
	if (!*set)
		*set = json_object();
	json_object_setn_new(*set, name.ptr, name.len, json_true());
}

/* A resource covers what lies beneath it, and its stars may span the separator. */
static void
put_resource(struct pools *pools, enum source source, enum per per, struct slice pattern)
{
	struct slice file = pattern;
	struct slice agent;

	if (!pattern.ptr || per == PER_NOTHING)
		return;
	if (per == PER_PATH) {
		autofree char *beneath = xasprintf("%.*s.*", SLICE_ARG(pattern));

		put(&pools->paths[source], pattern);
		put(&pools->paths[source], slice_of(beneath));
		return;
	}
	(void)slice_split(&file, '/', &agent);
	put(&pools->agents[source], agent);
	if (file.len > 0)
		put(&pools->files[source], file);
	if (per == PER_FILE && agent.len == pattern.len && slice_has(pattern, SLICE("*"))) {
		put(&pools->agents[source], slice_head(pattern, before_star(pattern).len + 1));
		put(&pools->files[source], slice_skip(pattern, before_star(pattern).len));
	}
}

static void
put_rule(struct pools *pools, const struct catalog *catalog, const struct rule *rule,
         enum source for_agents, enum source source)
{
	for (size_t i = 0; i < node_count(rule->subjects); i++)
		put(&pools->subjects[source], slice_of(list_text(rule->subjects, i)));
	for (size_t i = 0; i < node_count(rule->agents); i++)
		put(&pools->agents[for_agents], slice_of(list_text(rule->agents, i)));
	for (size_t e = 0; e < node_count(rule->effects); e++) {
		enum per per = catalog_effect(catalog, slice_of(list_text(rule->effects, e)))->per;

		for (size_t i = 0; i < node_count(rule->resources); i++)
			put_resource(pools, source, per, slice_of(list_text(rule->resources, i)));
	}
}

/* chosen holds the patterns taken from the sources before this one. */
static void
combine(json_t **names, json_t *const pools[SOURCES], size_t source, struct slice chosen[SOURCES],
        size_t count)
{
	const char *pattern;
	json_t *unused;

	if (source == SOURCES) {
		autobuf struct buf name = { 0 };

		witness_of(&name, chosen, count);
		put(names, buf_slice(&name));
		return;
	}
	combine(names, pools, source + 1, chosen, count);
	json_object_foreach (pools[source], pattern, unused) {
		if (!strchr(pattern, '*')) {
			put(names, slice_of(pattern));
			continue;
		}
		chosen[count] = slice_of(pattern);
		combine(names, pools, source + 1, chosen, count + 1);
	}
}

/* The usual name goes first, so that a counterexample reads like a real call. Frees the pools. */
static json_t *
names_from(const char *usual, json_t *pools[SOURCES])
{
	struct slice chosen[SOURCES];
	json_t *names = NULL;

	put(&names, slice_of(usual));
	combine(&names, pools, 0, chosen, 0);
	for (size_t i = 0; i < SOURCES; i++)
		json_decref(pools[i]);
	return names;
}

bool
claim_names(const struct rule *claim, const struct effect_list *effects)
{
	for (size_t i = 0; i < effects->count; i++) {
		if (list_has(claim->effects, effects->items[i]->name))
			return true;
	}
	return false;
}

static json_t *
messages_for(const struct index *commands, const struct rule *claim)
{
	json_t *messages = NULL;

	put(&messages, SLICE("hello"));
	for (size_t i = 0; i < commands->count; i++) {
		const struct effect_list *effects = &commands->items[i].group->effects;
		autofree char *text = xasprintf("/%s", commands->items[i].name.ptr);

		/* The first stands for those without effects, whose turn is never the owner's. */
		if (i == 0 || claim_names(claim, effects))
			put(&messages, slice_of(text));
	}
	return messages;
}

struct witnesses
witnesses_find(const struct policy *policy, const struct scopes *scopes, const struct rule *claim)
{
	const struct catalog *catalog = policy->catalog;
	struct pools pools = { 0 };

	for (size_t i = 0; i < scopes->count; i++) {
		for (size_t e = 0; e < catalog->effect_count; e++) {
			if (slice_eq(catalog->effects[e].scope, scopes->items[i].name))
				put_resource(&pools, FROM_SCOPE, catalog->effects[e].per,
				             scopes->items[i].resource);
		}
	}
	for (size_t i = 0; i < policy->rules->count; i++) {
		if (policy->rules->items[i].decision > claim->decision)
			put_rule(&pools, catalog, &policy->rules->items[i], FROM_RULE_AGENT,
			         FROM_RULE);
	}
	put_rule(&pools, catalog, claim, FROM_CLAIM_AGENT, FROM_CLAIM);
	for (size_t i = 0; i < catalog->config_paths.count; i++) {
		if (claim_names(claim, &catalog->config_paths.items[i].group->effects))
			put_resource(&pools, FROM_CATALOG, PER_PATH,
			             catalog->config_paths.items[i].name);
	}
	return (struct witnesses){ catalog,
		                   claim,
		                   names_from("someone", pools.subjects),
		                   names_from("main", pools.agents),
		                   names_from("SOUL.md", pools.files),
		                   names_from("agents.defaults.model", pools.paths),
		                   messages_for(&catalog->commands, claim) };
}

void
witnesses_free(struct witnesses *witnesses)
{
	json_decref(witnesses->subjects);
	json_decref(witnesses->agents);
	json_decref(witnesses->files);
	json_decref(witnesses->paths);
	json_decref(witnesses->messages);
}
