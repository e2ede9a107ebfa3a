/* What the text of a message can do, and whose turn it starts. */
#include "policies/call/call.h"

#include <ctype.h>

#include "base/emit.h"
#include "base/text.h"
#include "policies/filter.h"

/* What JavaScript's trim and \s take for space. */
static bool
is_space(uint32_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xA0 || c == 0x1680 ||
	       (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
	       c == 0x205F || c == 0x3000 || c == 0xFEFF;
}

/* A word as the gateway sees it when it looks for commands. Only its start is kept. */
struct word {
	char text[80];
	size_t len;
};

/* Takes the next word off *rest: without controls, in lower case, and '?' for what is not ASCII. */
static struct slice
next_word(struct slice *rest, struct word *word)
{
	size_t at = 0;

	word->len = 0;
	while (at < rest->len) {
		uint32_t c = (unsigned char)rest->ptr[at];
		size_t len = c < 0x80 ? 1 : utf8_decode(slice_skip(*rest, at), &c);

		at += len ? len : 1;
		if (is_space(c) && word->len > 0)
			break;
		if (c < ' ' || c == 0x7F || is_space(c) || word->len == sizeof(word->text))
			continue;
		/* The Kelvin sign is the one letter that lowers into ASCII. */
		word->text[word->len++] = (char)(c < 0x80      ? tolower((int)c)
		                                 : c == 0x212A ? 'k'
		                                               : '?');
	}
	*rest = slice_skip(*rest, at);
	return slice_at(word->text, word->len);
}

/* The name in "/name", "/name:args" or "/name@bot". Absent for other words, such as a path. */
static struct slice
command_name(struct slice word)
{
	if (word.len == 0 || word.ptr[0] != '/')
		return NO_SLICE;

	struct slice name = slice_skip(word, 1);
	size_t len = 0;

	while (len < name.len && name.ptr[len] != ':' && name.ptr[len] != '@')
		len++;
	name = slice_head(name, len);
	if (len == 0 || !isalpha((unsigned char)name.ptr[0]) || slice_has(name, SLICE("/")))
		return NO_SLICE;
	return name;
}

static void
add_command(struct call *call, const struct group *command)
{
	call_add_all(call, &command->effects);
	if (command->use)
		call->use = command->use;
}

/* Only the plugin stands between an owner's turn and the tools that change jobs and config. */
static bool
may_be_owner(const struct call *call)
{
	const struct request *request = call->request;
	struct viewer viewer = { call->policy, request->scopes, NULL, request->subject };

	return call->group->owner_params && call->facts->plugin_active &&
	       !params_unlisted(request->params, call->group->owner_params).ptr &&
	       filter_grants(&viewer, call->policy->catalog->owner, request->method,
	                     call->any_agent ? NO_SLICE : slice_of(call->verdict->agent));
}

/* "/new" or "/reset" alone, in a method whose params say what to reset and whom to tell. */
static bool
read_bare_reset(struct call *call, struct slice word, struct slice rest)
{
	struct word next;

	if (!call->group->owner_params || !(slice_is(word, "/new") || slice_is(word, "/reset")) ||
	    next_word(&rest, &next).len > 0)
		return false;
	call->resets = true;
	call->turn = false;
	call->effects[0] = call->command->effects.items[0];
	VERDICT_SET(call->reset_reason, command_name(word));
	return true;
}

static void
read_inline(struct call *call, struct slice rest)
{
	struct word word;

	if (!slice_has(rest, SLICE("/")))
		return;
	while (rest.len > 0) {
		struct slice name = command_name(next_word(&rest, &word));
		const struct group *command =
		    name.ptr ? index_find(&call->policy->catalog->commands, name) : NULL;

		if (command && command->inline_too)
			add_command(call, command);
	}
}

/* A value_fn, which ends the search with a denial. */
static bool
read_text(void *ctx, struct slice value)
{
	struct call *call = ctx;
	const struct catalog *catalog = call->policy->catalog;
	autobuf struct buf decoded = { 0 };
	struct word first;
	struct slice rest = value_text(value, &decoded);
	struct slice word = next_word(&rest, &first);
	struct slice name = command_name(word);

	call->command = index_find(&catalog->commands, name);
	if (call->command && read_bare_reset(call, word, rest))
		return false;
	/* In an owner's turn the gateway is told to run no command, so the rest is only text. */
	call->as_owner = !call->command && may_be_owner(call);
	if (call->as_owner) {
		call_add(call, catalog->owner);
		return false;
	}

	/* Where the gateway has /bash switched on, "!ls" is "/bash ls". */
	bool bash = false;

	if (slice_starts(word, "!") && !call_fetch_setting(call, "commands.bash", "true", &bash))
		return true;
	if (bash)
		call->command = index_find(&catalog->commands, SLICE("bash"));
	if (call->command)
		add_command(call, call->command);
	else if (name.ptr && call_plausible(call))
		return !call_malformed(
		    call, "gatelatch does not know the command /", name,
		    "; for a skill write /skill NAME, and for plain text start with "
		    "another word");
	read_inline(call, rest);
	return false;
}

bool
call_read_message(struct call *call)
{
	return !params_any(call->request->params, call->group->message, read_text, call);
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

	if (call->resets) {
		rewrite_reset(call);
		return;
	}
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
