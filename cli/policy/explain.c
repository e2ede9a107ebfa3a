#include "analysis/explain.h"

#include "analysis/egress.h"
#include "base/json5.h"
#include "cli/policy/policy.h"

static json_t *
explain_offline(const struct policy *policy, const json_t *asked, struct error *err)
{
	CLEANUP(question_free) struct question question = { 0 };

	if (slice_starts(slice_of(json_get_str(asked, "method")), "tool."))
		return question_about_tool(policy, asked, err);
	if (json_object_get(asked, "token")) {
		error_as(err, REASON_USAGE,
		         "only the running daemon knows a token; use --role or --scope");
		return NULL;
	}
	if (!question_read(policy, asked, &question, err))
		return NULL;

	autoverdict struct verdict verdict;
	bool supposed = question_suppose(policy, &question,
	                                 &(struct supposed){ .plugin_active = true }, &verdict);
	json_t *answer = question_answer(policy, &question, &verdict);

	json_object_set_new(
	    answer, "supposed",
	    json_sprintf("the default agent is main, `harden` has run and the plugin is active%s",
	                 supposed ? ", the config is empty, a stored job is a plain one" : ""));
	return answer;
}

static void
print_words(const char *label, const char *first, const json_t *more)
{
	autobuf struct buf line = { 0 };

	buf_puts(&line, first ? first : "");
	for (size_t i = 0; i < json_array_size(more); i++)
		buf_printf(&line, "%s%s", line.len ? ", " : "",
		           json_string_value(json_array_get(more, i)));
	if (line.len > 0)
		cli_print("  %-9s %s", label, buf_str(&line));
}

void
policy_print_reasons(const json_t *answer)
{
	const char *file = json_get_str(answer, "file");
	const char *rule = json_get_str(answer, "rule");

	if (file)
		cli_print("  %-9s %s (%s:%lld)", "rule", rule, file,
		          (long long)json_get_int(answer, "line", 0));
	else
		print_words("rule", rule, NULL);
	print_words("effects", NULL, json_object_get(answer, "effects"));
	print_words("scopes", json_get_str(answer, "scope"), json_object_get(answer, "also"));
	print_words("agent", json_get_str(answer, "agent"), NULL);
	print_words("resource", json_get_str(answer, "resource"), NULL);
	if (json_is_true(json_object_get(answer, "ownerTurn")))
		print_words("turn", "the owner's", NULL);
	else
		print_words("sent as", json_get_str(answer, "sends"), NULL);
	if (json_is_true(json_object_get(answer, "filtered")))
		print_words("answer", "without the entries of other agents", NULL);
	print_words("message", json_get_str(answer, "message"), NULL);
	print_words("supposed", json_get_str(answer, "supposed"), NULL);
}

static json_t *
read_question(const struct cli *cli, struct error *err)
{
	static const char *const texts[] = { "token", "subject", "agent", "turn" };
	const char *method = cli->operands[0];
	bool by_token = cli_has(cli, "token");
	bool by_scopes = cli_has(cli, "role") || cli_has(cli, "scope");
	json_auto_t *asked =
	    json_pack("{so sO* sO*}", "method", json_text(slice_of(method)), "roles",
	              cli_values(cli, "role"), "scopes", cli_values(cli, "scope"));

	if (by_token == by_scopes && !slice_starts(slice_of(method), "tool.")) {
		error_as(err, REASON_USAGE, "say who asks: either --token, or --role and --scope");
		return NULL;
	}
	for (size_t i = 0; i < COUNT(texts); i++) {
		if (cli_has(cli, texts[i]))
			json_object_set_new(asked, texts[i],
			                    json_text(slice_of(cli_value(cli, texts[i]))));
	}
	if (cli->operands[1] &&
	    json_object_set_new(asked, "params", json5_parse(slice_of(cli->operands[1]), err)) !=
	        0) {
		error_wrap(err, "PARAMS must be JSON, such as '{\"agentId\":\"main\"}'");
		strcpy(err->reason, REASON_USAGE);
		return NULL;
	}
	return TAKE(asked);
}

static bool
explain_egress(struct cli *cli, struct error *err)
{
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *jail = jail_policy_load(cli_value(cli, "jail"), err);
	const char *where = cli->operands[1] ? cli->operands[1] : cli->operands[0];
	const char *method = cli->operands[1] ? cli->operands[0] : "GET";
	json_auto_t *answer =
	    jail ? egress_explain(jail, cli_value(cli, "program"), method, where, err) : NULL;

	if (!answer)
		return false;
	cli->status = !json_object_get(answer, "rule");
	if (cli->json) {
		cli_print_json(answer);
		return true;
	}
	cli_print("%s: %s %s", json_get_str(answer, "decision"), method, where);
	policy_print_reasons(answer);
	print_words("path", json_get_str(answer, "path"), NULL);
	print_words("TLS", json_get_str(answer, "tls"), NULL);
	return true;
}

bool
policy_run_explain(struct cli *cli, struct error *err)
{
	if (cli_has(cli, "jail"))
		return explain_egress(cli, err);

	json_auto_t *asked = read_question(cli, err);
	json_auto_t *answer =
	    asked ? policy_ask(cli, "policy.explain", asked, explain_offline, err) : NULL;
	const char *decision = json_get_str(answer, "decision");

	if (!answer)
		return false;
	cli->status = slice_is(slice_of(decision), "deny");
	if (cli->json) {
		cli_print_json(answer);
		return true;
	}
	cli_print("%s: %s", decision, json_get_str(answer, "method"));
	policy_print_reasons(answer);
	return true;
}
