/*
 * Whose a call is that names no agent. The gateway announces one default agent, but its config can
 * give short session keys or jobs to another. There is a default only while all of them agree.
 */
#include "base/random.h"
#include "base/scan.h"
#include "gateway/upstream/inner.h"
#include "gateway/upstream/link.h"

static void
ask(struct upstream *upstream, char id[CALL_ID_SIZE], struct slice method)
{
	random_name(id, CALL_ID_SIZE);
	link_request(upstream->link, id, method, SLICE("{}"), NULL);
}

static void
take_announced(struct default_agent *agent, struct slice id)
{
	if (agent_of_id(scan_plain(id), agent->announced) != NAMES_AGENT)
		agent->announced[0] = '\0';
}

void
default_agent_connected(struct upstream *upstream, struct slice hello)
{
	struct default_agent *agent = &upstream->default_agent;
	struct slice defaults = scan_get(scan_get(hello, "snapshot"), "sessionDefaults");

	*agent = (struct default_agent){ .naming = NAMES_SHARED };
	take_announced(agent, scan_get(defaults, "defaultAgentId"));
	ask(upstream, agent->config_call, SLICE("config.get"));
}

/* The gateway can change it by a reload that drops no connection. */
void
default_agent_track(struct upstream *upstream, const struct envelope *envelope)
{
	struct default_agent *agent = &upstream->default_agent;

	if (slice_is(envelope->event, "config.changed") ||
	    (slice_is(envelope->event, "tick") && !upstream_default_agent(upstream))) {
		ask(upstream, agent->agents_call, SLICE("agents.list"));
		ask(upstream, agent->config_call, SLICE("config.get"));
	} else if (scan_string_is(envelope->id, agent->agents_call)) {
		take_announced(agent, scan_get(link_answer(envelope->frame).body, "defaultId"));
	} else if (scan_string_is(envelope->id, agent->config_call)) {
		struct slice snapshot = link_answer(envelope->frame).body;

		if (!agent->settled)
			ui_root_take(upstream, snapshot);
		agent->naming = agent_of_config(snapshot, agent->configured);
		agent->settled = true;
	}
}

const char *
upstream_default_agent(const struct upstream *upstream)
{
	const struct default_agent *agent = &upstream->default_agent;
	bool agreed =
	    agent->naming == NAMES_NOTHING ||
	    (agent->naming == NAMES_AGENT && strcmp(agent->configured, agent->announced) == 0);

	return agreed && agent->announced[0] ? agent->announced : NULL;
}
