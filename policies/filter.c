#include "policies/filter.h"

#include "base/scan.h"
#include "policies/agent.h"
#include "policies/params.h"
#include "policies/rules.h"

/* Pairing can mint credentials, so like admin it is only ever lent to a single call. */
#define OWN_NATIVE (NATIVE_READ | NATIVE_WRITE | NATIVE_APPROVALS | NATIVE_QUESTIONS | NATIVE_TALK)

static enum decision
ruling(const struct viewer *viewer, const struct effect *effect, struct slice method,
       struct slice agent, bool filtered)
{
	struct effect_use use = { slice_of(viewer->subject), method, effect->name, agent, agent };

	return rules_apply(viewer->policy->rules, effect, &use, filtered).decision;
}

static bool
covers(const struct viewer *viewer, const struct effect *effect, struct slice agent)
{
	return scopes_cover(viewer->scopes, (struct scope){ effect->scope, agent });
}

bool
filter_grants(const struct viewer *viewer, const struct effect *effect, struct slice method,
              struct slice agent)
{
	return covers(viewer, effect, agent) &&
	       ruling(viewer, effect, method, agent, false) == DECISION_ALLOW;
}

bool
filter_sees_all(const struct viewer *viewer, const struct effect *effect, struct slice method)
{
	return (covers(viewer, effect, NO_SLICE) || scopes_name_method(viewer->scopes, method)) &&
	       ruling(viewer, effect, method, NO_SLICE, false) == DECISION_ALLOW;
}

/* A held read lets no event through. A held change does, since clients learn its result so. */
static bool
hears(const struct viewer *viewer, const struct effect *effect, struct slice name,
      struct slice agent)
{
	return covers(viewer, effect, agent) && ruling(viewer, effect, name, agent, false) >=
	                                            (effect->read ? DECISION_ALLOW : DECISION_HOLD);
}

/* Status is no one agent's, so its entries show to a token that can read the agent another way. */
static bool
reaches(const struct viewer *viewer, struct slice name, struct slice agent)
{
	const struct catalog *catalog = viewer->policy->catalog;

	for (size_t i = 0; i < catalog->effect_count; i++) {
		const struct effect *effect = &catalog->effects[i];

		if (effect->per != PER_NOTHING && effect->read &&
		    hears(viewer, effect, name, agent))
			return true;
	}
	return false;
}

/* A list that was let through is cut down by rules that are stricter for one agent. */
static bool
lists(const struct viewer *viewer, const struct effect *effect, struct slice name,
      struct slice agent)
{
	return ruling(viewer, effect, name, agent, false) >=
	       ruling(viewer, effect, name, NO_SLICE, true);
}

/* Whether an entry of the agent's, or of anyone's if that is absent, may stay in a list. */
static bool
shows(const struct viewer *viewer, const struct group *group, struct slice name, struct slice agent)
{
	const struct effect *first = group->effects.items[0];
	bool by_method = scopes_name_method(viewer->scopes, name);

	if (first->per == PER_NOTHING)
		return by_method || reaches(viewer, name, agent);
	if (!(by_method || covers(viewer, first, agent)) || !lists(viewer, first, name, agent))
		return false;
	/* The answer does not say which cases its call met, so all that it could have count. */
	for (size_t i = 0; i < group->own.count; i++) {
		const struct effect_list *more = &group->own.cases[i].effects;

		for (size_t e = 0; e < more->count; e++) {
			if (scopes_mention(viewer->scopes, more->items[e]->scope) &&
			    !(covers(viewer, more->items[e], agent) &&
			      lists(viewer, more->items[e], name, agent)))
				return false;
		}
	}
	return true;
}

static bool
reads_chat(const struct viewer *viewer, struct slice name, struct slice agent)
{
	return hears(viewer, viewer->policy->catalog->chat_read, name, agent);
}

static bool
controls_host(const struct viewer *viewer, struct slice name)
{
	return filter_grants(viewer, viewer->policy->catalog->shell, name, NO_SLICE);
}

bool
filter_limits(const struct viewer *viewer, const struct group *group, struct slice name)
{
	return (group->filtered && !shows(viewer, group, name, NO_SLICE)) ||
	       (group->chat_only && !reads_chat(viewer, name, NO_SLICE)) ||
	       (group->host_only && !controls_host(viewer, name));
}

struct sieve {
	const struct viewer *viewer;
	const struct group *group;
	struct slice name;
	struct buf path;
	struct buf *out;
};

/* Absent if the entry could be anyone's. */
static struct slice
owner_of(const struct viewer *viewer, const struct group *group, struct slice entry,
         char agent[AGENT_ID_SIZE])
{
	if (group->owner
	        ? agent_of_id(scan_plain(scan_get(entry, group->owner)), agent) == NAMES_AGENT
	        : agent_of_entry(entry, agent))
		return slice_of(agent);
	return group->default_agent ? slice_of(viewer->default_agent) : NO_SLICE;
}

static bool
hides_at_any_depth(const struct group *group)
{
	return group->chat_only || group->host_only;
}

static void sieve_value(struct sieve *sieve, struct slice value);

/* With `owned`, it keeps only the items of agents that the token covers. */
static void
sieve_list(struct sieve *sieve, struct slice list, bool owned)
{
	char agent[AGENT_ID_SIZE];
	size_t parent = sieve->path.len;
	struct slice item;
	const char *separator = "";
	bool is_array = scan_type(list) == SCAN_ARRAY;

	buf_putc(sieve->out, '[');
	while (is_array && scan_item(&list, &item)) {
		if (owned && !shows(sieve->viewer, sieve->group, sieve->name,
		                    owner_of(sieve->viewer, sieve->group, item, agent)))
			continue;
		buf_puts(sieve->out, separator);
		buf_truncate(&sieve->path, parent);
		buf_puts(&sieve->path, "[]");
		if (hides_at_any_depth(sieve->group))
			sieve_value(sieve, item);
		else
			buf_add(sieve->out, item);
		separator = ",";
	}
	buf_putc(sieve->out, ']');
}

/* Of the member at the sieve's path, whose own name is key. */
static bool
is_hidden(const struct sieve *sieve, struct slice object, struct slice key)
{
	char agent[AGENT_ID_SIZE];

	return list_has(sieve->group->hide, buf_slice(&sieve->path)) ||
	       (list_has(sieve->group->host_only, key) &&
	        !controls_host(sieve->viewer, sieve->name)) ||
	       (list_has(sieve->group->chat_only, key) &&
	        !reads_chat(sieve->viewer, sieve->name,
	                    owner_of(sieve->viewer, sieve->group, object, agent)));
}

static void
sieve_object(struct sieve *sieve, struct slice object)
{
	size_t parent = sieve->path.len;
	const char *separator = "";

	buf_putc(sieve->out, '{');
	for (struct slice rest = object, key, inner; scan_member(&rest, &key, &inner);) {
		buf_truncate(&sieve->path, parent);
		buf_puts(&sieve->path, parent ? "." : "");

		size_t start = sieve->path.len;

		(void)scan_string(key, &sieve->path);
		if (is_hidden(sieve, object, slice_skip(buf_slice(&sieve->path), start)))
			continue;
		buf_printf(sieve->out, "%s%.*s:", separator, SLICE_ARG(key));
		sieve_value(sieve, inner);
		separator = ",";
	}
	buf_putc(sieve->out, '}');
}

static void
sieve_value(struct sieve *sieve, struct slice value)
{
	bool owned = list_has(sieve->group->entries, buf_slice(&sieve->path));

	if (owned || (scan_type(value) == SCAN_ARRAY && hides_at_any_depth(sieve->group)))
		sieve_list(sieve, value, owned);
	else if (scan_type(value) == SCAN_OBJECT)
		sieve_object(sieve, value);
	else
		buf_add(sieve->out, value);
}

static void
sieve_payload(const struct viewer *viewer, const struct group *group, struct slice name,
              struct slice payload, struct buf *out)
{
	struct sieve sieve = { viewer, group, name, .out = out };

	sieve_value(&sieve, payload);
	buf_free(&sieve.path);
}

void
filter_answer(const struct viewer *viewer, struct slice method, struct slice payload,
              struct buf *out)
{
	const struct group *group = index_find(&viewer->policy->catalog->methods, method);

	if (group && filter_limits(viewer, group, method))
		sieve_payload(viewer, group, method, payload, out);
	else
		buf_add(out, payload);
}

bool
filter_withholds_replay(const struct viewer *viewer, struct slice method, struct slice payload)
{
	const struct group *group = index_find(&viewer->policy->catalog->methods, method);
	char agent[AGENT_ID_SIZE];

	/* A run that this call has started is "accepted" first, whatever becomes of it. */
	if (!group || !group->replay || scan_string_is(scan_get(payload, "status"), "accepted"))
		return false;

	bool named = agent_of_session(scan_plain(params_first(payload, group->replay)), agent) ==
	             NAMES_AGENT;

	return !reads_chat(viewer, method, named ? slice_of(agent) : NO_SLICE);
}

enum passage
filter_event(const struct viewer *viewer, struct slice event, struct slice payload, struct buf *out)
{
	const struct group *group = index_find(&viewer->policy->catalog->events, event);
	char agent[AGENT_ID_SIZE];

	if (!group)
		return EVENT_DROP;
	for (size_t i = 0; i < group->effects.count; i++) {
		const struct effect *effect = group->effects.items[i];

		if (hears(viewer, effect, event, NO_SLICE))
			continue;
		if (effect->per == PER_NOTHING || !scopes_mention(viewer->scopes, effect->scope))
			return EVENT_DROP;

		/* An event about a job that it does not carry could be about anyone's. */
		bool bare = group->default_agent && !scan_get(payload, "job").ptr;
		struct slice owner = owner_of(viewer, group, payload, agent);

		if ((bare && owner.ptr != agent) || !hears(viewer, effect, event, owner))
			return EVENT_DROP;
	}
	if (group->effects.count == 0 || !payload.ptr || !filter_limits(viewer, group, event))
		return EVENT_PASS;
	sieve_payload(viewer, group, event, payload, out);
	return EVENT_FILTERED;
}

/* The mildest decision that the token could get for an effect, on the best of agents. */
static enum decision
best_case(const struct viewer *viewer, const struct effect *effect)
{
	const struct rules *rules = viewer->policy->rules;
	enum decision best = rules->by_effect[effect->index];

	for (size_t i = 0; i < rules->count; i++) {
		if (rules->items[i].decision > best &&
		    list_has(rules->items[i].effects, effect->name))
			best = rules->items[i].decision;
	}
	return best;
}

static enum decision
best_of_group(const struct viewer *viewer, const struct group *group, bool by_method)
{
	enum decision best = group ? DECISION_ALLOW : DECISION_DENY;

	for (size_t i = 0; group && i < group->effects.count; i++) {
		const struct effect *effect = group->effects.items[i];
		enum decision decision = best_case(viewer, effect);

		if (!by_method && !scopes_mention(viewer->scopes, effect->scope))
			return DECISION_DENY;
		best = decision < best ? decision : best;
	}
	return best;
}

bool
filter_offers_method(const struct viewer *viewer, struct slice method)
{
	return best_of_group(viewer, index_find(&viewer->policy->catalog->methods, method),
	                     scopes_name_method(viewer->scopes, method)) != DECISION_DENY;
}

bool
filter_shows_method(const struct viewer *viewer, struct slice method)
{
	const struct group *group = index_find(&viewer->policy->catalog->methods, method);

	return (group && group->why_denied) || filter_offers_method(viewer, method);
}

bool
filter_offers_event(const struct viewer *viewer, struct slice event)
{
	return best_of_group(viewer, index_find(&viewer->policy->catalog->events, event), false) !=
	       DECISION_DENY;
}

/* A read that needs a wider native scope gets its own connection, so a reader's stays narrow. */
unsigned
filter_native(const struct viewer *viewer)
{
	const struct catalog *catalog = viewer->policy->catalog;
	unsigned native = NATIVE_READ;

	for (size_t i = 0; i < catalog->methods.count; i++) {
		const struct named *method = &catalog->methods.items[i];

		if ((method->group->native & OWN_NATIVE & ~native) &&
		    !method->group->effects.items[0]->read &&
		    best_of_group(viewer, method->group,
		                  scopes_name_method(viewer->scopes, method->name)) ==
		        DECISION_ALLOW)
			native |= method->group->native;
	}
	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct group *group = catalog->events.items[i].group;

		if ((group->native & ~native) &&
		    best_of_group(viewer, group, false) != DECISION_DENY)
			native |= group->native;
	}
	return native & OWN_NATIVE;
}
