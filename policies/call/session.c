/*
 * The gateway takes a session for a sub-agent's or a job's by the shape of its key, and runs it
 * with a short prompt that lacks much of the persona. To make such a session is a persona write.
 */
#include "policies/call/call.h"

#include "base/emit.h"
#include "policies/agent.h"

struct key_list {
	const struct call *call;
	struct buf question;
	size_t count;
};

/* A value_fn, which never ends the search. */
static bool
note_key(void *ctx, struct slice value)
{
	struct key_list *keys = ctx;
	const struct call *call = keys->call;
	autobuf struct buf scratch = { 0 };
	autobuf struct buf full = { 0 };
	char agent[AGENT_ID_SIZE];

	if (!value_is_like(call->policy->catalog->short_prompts, value))
		return false;

	struct slice key = value_text(value, &scratch);

	if (agent_of_session(key, agent) == NAMES_NOTHING && call->verdict->agent[0])
		buf_printf(&full, "agent:%s:", call->verdict->agent);
	buf_add(&full, key);
	buf_puts(&keys->question, keys->count++ ? "," : "{\"limit\":1,\"keys\":[");
	emit_quoted(&keys->question, buf_slice(&full));
	return false;
}

static size_t
count_existing(struct slice previews)
{
	bool listed = scan_type(previews) == SCAN_ARRAY;
	struct slice preview;
	size_t count = 0;

	while (listed && scan_item(&previews, &preview)) {
		struct slice status = scan_get(preview, "status");

		count += scan_string_is(status, "ok") || scan_string_is(status, "empty") ||
		         scan_string_is(status, "cold");
	}
	return count;
}

static bool
check_existing(struct call *call, struct key_list *keys)
{
	struct slice answer;

	buf_puts(&keys->question, "]}");
	if (!call_fetch(call, "sessions.preview", buf_slice(&keys->question), &answer))
		return false;
	if (count_existing(scan_get(answer, "previews")) < keys->count)
		call_add(call, call->policy->catalog->persona);
	return true;
}

bool
call_read_new_sessions(struct call *call)
{
	const struct group *group = call->group;
	struct key_list keys = { .call = call };

	if (!(group->opens || call->turn) || !call_plausible(call))
		return true;
	params_any(call->request->params, group->session ? group->session : group->related,
	           note_key, &keys);

	bool read = keys.count == 0 || check_existing(call, &keys);

	buf_free(&keys.question);
	return read;
}
