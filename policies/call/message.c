/* What the text of a message can do, and whose turn it starts. */
#include "policies/call/call.h"

#include "base/emit.h"
#include "policies/filter.h"
#include "policies/words.h"

static void
add_command(struct call *call, const struct group *command)
{
	call_add_all(call, &command->effects);
	if (command->use)
		call->use = command->use;
}

/* Only the plugin gates an owner's turn's tools, which can change jobs and config. */
static bool
may_be_owner(const struct call *call, const struct node *params)
{
	const struct request *request = call->request;
	struct viewer viewer = { call->policy, request->scopes, NULL, request->subject };

	return params && call->facts->plugin_active &&
	       !params_unlisted(request->params, params).ptr &&
	       filter_grants(&viewer, call->policy->catalog->owner, request->method,
	                     call->any_agent ? NO_SLICE : slice_of(call->verdict->agent));
}

/* "/new" or "/reset" alone, in a method whose params say what to reset and whom to tell. */
static bool
read_bare_reset(struct call *call, struct slice word, struct slice rest)
{
	if (!call->group->owner_params || !(slice_is(word, "/new") || slice_is(word, "/reset")) ||
	    words_next(&rest).len > 0)
		return false;
	call->resets = true;
	call->turn = false;
	call->effects[0] = call->command->effects.items[0];
	VERDICT_SET(call->reset_reason, words_command(word));
	return true;
}

/* The command that a stranger's message starts with, in any spelling that the gateway obeys. */
static bool
read_lead(struct call *call, struct slice text)
{
	const struct index *commands = &call->policy->catalog->commands;
	struct slice rest = words_unwrap(text);
	struct slice word = words_next(&rest);
	/* The gateway tries its commands on other text only once it has met one further in. */
	const struct group *slashless =
	    slice_has(rest, SLICE("/")) ? index_find(commands, word) : NULL;
	/* A plugin's command may stand apart from its slash. */
	struct slice name = slice_is(word, "/") ? words_next(&rest) : words_command(word);
	/* Where the gateway has /bash switched on, "!ls" is "/bash ls". */
	bool bash = false;

	if (slice_starts(word, "!") && !call_fetch_setting(call, "commands.bash", "true", &bash))
		return false;
	call->command = slashless && slashless->slashless
	                    ? slashless
	                    : index_find(commands, bash ? SLICE("bash") : name);
	if (call->command)
		add_command(call, call->command);
	return call->command || name.len == 0 || !call_plausible(call) ||
	       call_malformed(call, "gatelatch does not know the command /", name,
	                      "; for a skill write /skill NAME, and for plain text start with "
	                      "another word");
}

/* Fills a set with the models' aliases, each of which is a command that selects its model. */
static bool
fetch_aliases(struct call *call, json_t *aliases)
{
	autobuf struct buf scratch = { 0 };
	autobuf struct buf folded = { 0 };
	struct slice models;
	struct slice key;
	struct slice model;

	if (!call_fetch_config(call, "agents.defaults.models", &models))
		return false;
	if (scan_type(models) != SCAN_OBJECT)
		return true;
	while (scan_member(&models, &key, &model)) {
		buf_truncate(&folded, 0);
		words_fold(&folded, value_text(scan_get(model, "alias"), &scratch));

		struct slice name = words_directive(slice_trim(buf_slice(&folded)));

		if (name.len > 0)
			json_object_setn_new(aliases, name.ptr, name.len, json_true());
	}
	return true;
}

/*
 * The gateway cuts each command out of the text before it looks for the next, which can uncover one
 * in the middle of a word. So once it may have cut, every slash counts.
 */
static bool
read_inline(struct call *call, struct slice text)
{
	const struct index *commands = &call->policy->catalog->commands;
	json_auto_t *aliases = NULL;
	bool cut = false;

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] != '/' || !(cut || i == 0 || text.ptr[i - 1] == ' '))
			continue;

		struct slice name = words_directive(slice_skip(text, i + 1));
		const struct group *command = index_find(commands, name);

		cut |= command != NULL;
		/* The gateway keeps its own commands' names from aliases, but not a plugin's. */
		if (name.len > 0 &&
		    (!command || (command->effects.count > 0 && !command->inline_too))) {
			if (!aliases && !fetch_aliases(call, aliases = json_object()))
				return false;
			if (json_object_getn(aliases, name.ptr, name.len))
				command = index_find(commands, SLICE("model"));
		}
		if (command && command->inline_too)
			add_command(call, command);
	}
	return true;
}

/* The gateway adds these strings to the message, in quotes, before it looks for commands. */
static void
fold_appended(const struct call *call, struct buf *folded)
{
	const char *param = call->group->appended;
	struct slice object = param ? scan_get(call->request->params, param) : NO_SLICE;
	autobuf struct buf decoded = { 0 };
	struct slice key;
	struct slice value;

	if (scan_type(object) != SCAN_OBJECT)
		return;
	while (scan_member(&object, &key, &value)) {
		buf_puts(folded, " \"");
		words_fold(folded, value_text(value, &decoded));
		buf_putc(folded, '"');
	}
}

/* A value_fn, which ends the search with a denial. */
static bool
read_text(void *ctx, struct slice value)
{
	struct call *call = ctx;
	const struct catalog *catalog = call->policy->catalog;
	autobuf struct buf decoded = { 0 };
	autobuf struct buf folded = { 0 };

	words_fold(&folded, value_text(value, &decoded));

	struct slice rest = buf_slice(&folded);
	struct slice word = words_next(&rest);

	call->command = index_find(&catalog->commands, words_command(word));
	if (call->command && read_bare_reset(call, word, rest))
		return false;
	/* In an owner's turn the gateway is told to run no command, so the rest is only text. */
	call->as_owner = !call->command && may_be_owner(call, call->group->owner_params);
	if (call->as_owner) {
		call_add(call, catalog->owner);
		return false;
	}
	fold_appended(call, &folded);
	return !read_lead(call, buf_slice(&folded)) || !read_inline(call, buf_slice(&folded));
}

bool
call_read_message(struct call *call)
{
	return !params_any(call->request->params, call->group->message, read_text, call);
}

/* Later turns take the agent's stored words as its own, so writing them is a persona write. */
void
call_read_speech(struct call *call)
{
	const struct request *request = call->request;
	const struct effect *persona = call->policy->catalog->persona;
	struct viewer viewer = { call->policy, request->scopes, NULL, request->subject };

	if (scan_type(request->params) != SCAN_OBJECT ||
	    scan_string_is(scan_get(request->params, call->group->speaker), "user"))
		return;
	if (filter_grants(&viewer, persona, request->method, NO_SLICE))
		call_add(call, persona);
	else
		call->mutes = true;
}

/* A refusal or a hold would break the voice call, whose client saves each reply as it is spoken. */
static void
rewrite_speech(const struct call *call)
{
	struct verdict *verdict = call->verdict;

	VERDICT_SET(verdict->send_method, call->request->method);
	buf_putc(&verdict->send_params, '{');
	params_copy(&verdict->send_params, call->request->params, call->group->speech);
	emit_str(&verdict->send_params, list_text(call->group->speech, 0),
	         "[A spoken reply. gatelatch does not let a client store the agent's words.]");
	buf_putc(&verdict->send_params, '}');
}

/* The client waits for a run, so it is told of one that ended at once. */
static void
rewrite_reset(const struct call *call)
{
	struct verdict *verdict = call->verdict;
	struct slice params = call->request->params;
	struct slice key = scan_get(params, "sessionKey");
	struct slice run = scan_get(params, "idempotencyKey");

	VERDICT_SET(verdict->send_method, slice_of(call->command->use));
	verdict->native = NATIVE_ADMIN;
	buf_putc(&verdict->send_params, '{');
	emit_raw(&verdict->send_params, "key", key);
	emit_raw(&verdict->send_params, "agentId", scan_get(params, "agentId"));
	emit_str(&verdict->send_params, "reason", call->reset_reason);
	buf_putc(&verdict->send_params, '}');

	buf_putc(&verdict->reply, '{');
	emit_raw(&verdict->reply, "runId", run);
	emit_str(&verdict->reply, "status", "started");
	buf_putc(&verdict->reply, '}');

	buf_putc(&verdict->reply_event, '{');
	emit_raw(&verdict->reply_event, "runId", run);
	emit_raw(&verdict->reply_event, "sessionKey", key);
	emit_str(&verdict->reply_event, "agentId", call->any_agent ? NULL : verdict->agent);
	buf_puts(&verdict->reply_event,
	         ",\"seq\":1,\"state\":\"final\",\"message\":{\"role\":\"assistant\",\"content\":"
	         "[{\"type\":\"text\",\"text\":\"Session reset.\"}]}}");
}

void
call_rewrite(const struct call *call)
{
	struct verdict *verdict = call->verdict;
	struct slice params = call->request->params;

	if (call->group->acknowledge)
		buf_puts(&verdict->reply, "{\"ok\":true}");
	if (call->resets) {
		rewrite_reset(call);
		return;
	}
	if (call->mutes) {
		rewrite_speech(call);
		return;
	}
	verdict->first_turn =
	    call->turn && !call->command && may_be_owner(call, call->group->first_turn);
	if (!call->as_owner && !params_first(params, call->group->strip).ptr)
		return;
	VERDICT_SET(verdict->send_method, call->request->method);
	buf_putc(&verdict->send_params, '{');
	params_copy(&verdict->send_params, params, call->group->strip);
	if (call->as_owner) {
		emit_bool(&verdict->send_params, "suppressCommandInterpretation", true);
		verdict->owner_turn = true;
		verdict->native = NATIVE_ADMIN;
	}
	buf_putc(&verdict->send_params, '}');
}
