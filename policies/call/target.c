/* Whose agent, file or job a call is about. Where that is in doubt, it could be anyone's. */
#include "policies/call/call.h"

#include <ctype.h>
#include <stdio.h>

#include "policies/agent.h"
#include "policies/filter.h"

#define FILE_NAME_MAX 128

static void
meet_agent(struct call *call, const char *agent)
{
	if (!call->verdict->agent[0])
		VERDICT_SET(call->verdict->agent, slice_of(agent));
	else if (strcmp(call->verdict->agent, agent) != 0)
		call->any_agent = true;
}

static void
meet_default(struct call *call)
{
	if (call->facts->default_agent)
		meet_agent(call, call->facts->default_agent);
	else
		call->any_agent = true;
}

static enum naming
name_with(enum naming (*read)(struct slice, char[AGENT_ID_SIZE]), struct call *call,
          struct slice value)
{
	autobuf struct buf scratch = { 0 };
	char agent[AGENT_ID_SIZE];

	if (scan_type(value) != SCAN_STRING)
		return NAMES_MALFORMED;

	enum naming naming = read(value_text(value, &scratch), agent);

	if (naming == NAMES_AGENT)
		meet_agent(call, agent);
	return naming;
}

/* These three are value_fn, and end the search at a malformed value. */

static bool
visit_id(void *ctx, struct slice value)
{
	return scan_type(value) != SCAN_NULL &&
	       name_with(agent_of_id, ctx, value) == NAMES_MALFORMED &&
	       !call_malformed(ctx, "", value,
	                       " is not an agent's id; write it as agents.list does, such as main");
}

static bool
malformed_key(struct call *call, struct slice value)
{
	return call_malformed(call, "", value,
	                      " is not a session key; write it as sessions.list does, such as "
	                      "agent:main:main");
}

static bool
visit_session(void *ctx, struct slice value)
{
	struct call *call = ctx;
	autobuf struct buf scratch = { 0 };
	bool named = call->verdict->agent[0];

	if (scan_type(value) == SCAN_NULL)
		return false;

	enum naming naming = name_with(agent_of_session, call, value);

	if (naming == NAMES_MALFORMED)
		return !malformed_key(call, value);
	if (naming == NAMES_NOTHING && !named)
		meet_default(call);
	call->any_agent |= naming == NAMES_SHARED && !named;
	if (!call->verdict->resource[0])
		VERDICT_SET(call->verdict->resource, value_text(value, &scratch));
	return false;
}

static bool
visit_related(void *ctx, struct slice value)
{
	struct call *call = ctx;

	if (scan_type(value) == SCAN_NULL)
		return false;

	enum naming naming = name_with(agent_of_session, call, value);

	call->any_agent |= naming != NAMES_AGENT;
	return naming == NAMES_MALFORMED && !malformed_key(call, value);
}

/* The gateway trims a name of every kind of space, so only a plain one is sure to be itself. */
static bool
is_plain_name(struct slice name)
{
	for (size_t i = 0; i < name.len; i++) {
		if (!isalnum((unsigned char)name.ptr[i]) &&
		    (!name.ptr[i] || !strchr("._-:", name.ptr[i])))
			return false;
	}
	return name.len > 0 && name.len <= FILE_NAME_MAX;
}

static bool
read_file(struct call *call)
{
	autobuf struct buf scratch = { 0 };
	struct slice value = params_first(call->request->params, call->group->file);
	struct slice name = value_text(value, &scratch);

	if (!value.ptr)
		return true;
	if (scan_type(value) != SCAN_STRING || !is_plain_name(name))
		return call_malformed(call, "", value,
		                      " is not a file's name; write it exactly, such as SOUL.md");
	if (call->any_agent)
		return true;
	(void)snprintf(call->agent_file, sizeof(call->agent_file), "%s/%.*s", call->verdict->agent,
	               SLICE_ARG(name));
	VERDICT_SET(call->verdict->resource, slice_of(call->agent_file));
	return true;
}

static bool
differs(void *ctx, struct slice value)
{
	return !slice_eq(*(const struct slice *)ctx, value);
}

/* A read that may see every agent's job need not ask whose this one is. */
static bool
needs_job(const struct call *call)
{
	struct viewer viewer = { call->policy, call->request->scopes, NULL,
		                 call->request->subject };

	return call_plausible(call) &&
	       !(call->effects[0]->read &&
	         filter_sees_all(&viewer, call->effects[0], call->request->method));
}

static bool
read_job(struct call *call)
{
	autobuf struct buf question = { 0 };
	struct slice id = params_first(call->request->params, call->group->job);
	struct slice job;
	char agent[AGENT_ID_SIZE];

	if (id.ptr && (!is_plain_name(scan_plain(id)) ||
	               params_any(call->request->params, call->group->job, differs, &id)))
		return call_malformed(call, "", id,
		                      " is not one job's id; give it once, as cron.list does");
	VERDICT_SET(call->verdict->resource, scan_plain(id));
	if (!id.ptr && !call->effects[0]->read && call_plausible(call))
		return call_malformed(call, "give the job's id", NO_SLICE, "");
	if (!id.ptr || !needs_job(call)) {
		call->any_agent = true;
		return true;
	}
	buf_printf(&question, "{\"id\":%.*s}", SLICE_ARG(id));
	if (!call_fetch(call, "cron.get", buf_slice(&question), &job))
		return false;
	if (agent_of_entry(job, agent))
		meet_agent(call, agent);
	else
		meet_default(call);
	return !call->group->job_shape || call_read_cases(call, call->group->job_shape, job);
}

bool
call_read_target(struct call *call)
{
	const struct group *group = call->group;
	struct slice params = call->request->params;

	/* A list that can be searched is one agent's only while it is. */
	const struct node *agent = group->search && call->filtered ? NULL : group->agent;

	if ((group->job && !read_job(call)) || params_any(params, agent, visit_id, call) ||
	    params_any(params, group->session, visit_session, call))
		return false;
	if (!call->verdict->agent[0] && group->default_agent && !group->filtered &&
	    !call->any_agent)
		meet_default(call);
	call->any_agent |= !call->verdict->agent[0];
	return !params_any(params, group->related, visit_related, call) && read_file(call);
}
