#include "analysis/learn.h"

#include <ctype.h>

#include "base/emit.h"
#include "cli/audit/audit.h"
#include "cli/policy/policy.h"

static bool
on_record(void *lesson, struct slice record, UNUSED struct error *err)
{
	lesson_add(lesson, record);
	return true;
}

/* A subject may hold what a role's name may not. */
static json_t *
role_name(const char *subject)
{
	autobuf struct buf name = { 0 };

	for (size_t i = 0; subject[i]; i++) {
		bool fits = isalnum((unsigned char)subject[i]) || strchr("._", subject[i]);

		buf_putc(&name, (char)(fits ? subject[i] : '-'));
	}
	return json_text(buf_slice(&name));
}

static void
print_role(const json_t *result)
{
	const json_t *scopes = json_object_get(result, "scopes");

	cli_print("# What %s did. Calls: %lld. Left out as refused: %lld.",
	          json_get_str(result, "subject"), (long long)json_get_int(result, "calls", 0),
	          (long long)json_get_int(result, "refused", 0));
	cli_print("# Events leave no record: to hear an agent's replies, keep chat:read.");
	cli_print("roles:");
	cli_print("  \"%s\":", json_get_str(result, "role"));
	for (size_t i = 0; i < json_array_size(scopes); i++) {
		const json_t *entry = json_array_get(scopes, i);
		autobuf struct buf quoted = { 0 };

		emit_quoted(&quoted, json_slice(json_object_get(entry, "scope")));
		cli_print("    - %-32s # calls: %lld", buf_str(&quoted),
		          (long long)json_get_int(entry, "calls", 0));
	}
}

bool
policy_run_learn(struct cli *cli, struct error *err)
{
	const char *subject = cli_value(cli, "subject");

	if (!subject)
		return error_as(err, REASON_USAGE, "say whose calls to learn from, with --subject");

	json_t *filter = audit_filter(cli, err);

	if (!filter)
		return false;

	struct lesson *lesson = lesson_new();
	json_auto_t *done = audit_ask(cli, "audit.query", filter, on_record, lesson, err);
	json_auto_t *result = lesson_result(lesson);

	lesson_free(lesson);
	if (!done)
		return false;
	if (json_array_size(json_object_get(result, "scopes")) == 0)
		return error_set(
		    err,
		    "the log has no allowed or held call by %s in that time; check the name "
		    "with `gatelatch audit query`, or widen --since",
		    subject);
	json_object_set_new(result, "subject", json_text(slice_of(subject)));
	json_object_set_new(result, "role", role_name(subject));
	if (cli->json)
		cli_print_json(result);
	else
		print_role(result);
	return true;
}
