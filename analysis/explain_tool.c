#include "analysis/explain.h"

#include <ctype.h>

#include "policies/tools.h"

/* For an ordinary URL; of a real call, the plugin reports the host as OpenClaw reads it. */
static char *
host_of(const char *url)
{
	const char *start = url ? strstr(url, "://") : NULL;

	if (!start)
		return NULL;

	struct slice rest = slice_skip(slice_of(start), strlen("://"));
	struct slice host;

	rest = slice_head(rest, strcspn(rest.ptr, "/\\?#"));
	host = rest;
	while (slice_split(&rest, '@', &host))
		continue;

	char *text = slice_dup(host);

	text[text[0] == '[' ? strcspn(text, "]") + !!strchr(text, ']') : strcspn(text, ":")] = '\0';
	for (size_t i = 0; text[i]; i++)
		text[i] = (char)tolower((unsigned char)text[i]);
	return text;
}

json_t *
question_about_tool(const struct policy *policy, const json_t *asked, struct error *err)
{
	const char *method = json_get_str(asked, "method");
	const char *agent = json_get_str(asked, "agent");
	const char *turn = json_get_str(asked, "turn");
	const json_t *params = json_object_get(asked, "params");
	autofree char *host = host_of(json_get_str(params, "url"));
	struct tool_call call = { &method[strlen("tool.")], agent ? agent : "main",
		                  .params = params, .host = host,
		                  .path = json_get_str(params, "path") };

	while (turn && turn_kind_names[call.turn] && strcmp(turn_kind_names[call.turn], turn) != 0)
		call.turn++;
	if (!turn_kind_names[call.turn]) {
		error_as(err, REASON_USAGE, "a turn is stranger, scheduled or owner");
		return NULL;
	}

	const struct tool_rule *rule = tools_decide(policy->tools, &call);
	json_t *answer =
	    json_pack("{ss ss ss so ss}", "method", method, "agent", call.agent, "decision",
	              decision_names[rule->decision], "rule", json_text(slice_of(rule->name)),
	              "turn", turn_kind_names[call.turn]);

	if (rule->message)
		json_object_set_new(answer, "message", json_text(slice_of(rule->message)));
	if (rule->match) {
		json_object_set_new(answer, "file", json_text(slice_of(rule->match->file)));
		json_object_set_new(answer, "line", json_integer(rule->match->line));
	}
	return answer;
}
