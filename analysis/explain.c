#include "analysis/explain.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "policies/route.h"
#include "policies/rules.h"

typedef bool add_fn(const struct policy *, const char *, struct scopes *, struct error *);

static bool
add_each(const struct policy *policy, const json_t *names, add_fn *add, struct scopes *scopes,
         struct error *err)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (!add(policy, name ? name : "", scopes, err))
			return false;
	}
	return true;
}

bool
question_read(const struct policy *policy, const json_t *asked, struct question *question,
              struct error *err)
{
	const char *method = json_get_str(asked, "method");
	const char *subject = json_get_str(asked, "subject");
	const json_t *params = json_object_get(asked, "params");

	if (!method)
		return error_as(err, REASON_USAGE,
		                "name a method, or a route such as \"GET /v1/models\"");
	question->method = xstrdup(method);
	question->subject = subject ? xstrdup(subject) : NULL;
	if (params)
		json_append(&question->params, params);
	if (params && !scan_check(buf_slice(&question->params), err))
		return error_wrap(err, "the params would be refused");
	return add_each(policy, json_object_get(asked, "roles"), policy_add_role, &question->scopes,
	                err) &&
	       add_each(policy, json_object_get(asked, "scopes"), policy_add_scope,
	                &question->scopes, err);
}

void
question_free(struct question *question)
{
	free(question->subject);
	scopes_free(&question->scopes);
	free(question->method);
	buf_free(&question->params);
}

void
question_decide(const struct policy *policy, const struct question *question,
                const struct facts *facts, struct verdict *verdict)
{
	struct slice params = question->params.len ? buf_slice(&question->params) : NO_SLICE;
	struct request request = { question->subject, &question->scopes, slice_of(question->method),
		                   params };
	struct route_request route = { question->subject, &question->scopes,
		                       .query = request.method, .body = params };
	const char *name;

	if (!strstr(question->method, " /")) {
		policy_decide(policy, &request, facts, verdict);
		return;
	}
	(void)slice_split(&route.query, ' ', &route.verb);
	(void)slice_split(&route.query, '?', &route.path);
	policy_decide_route(policy, &route, facts, verdict, &name);
}

bool
question_suppose(const struct policy *policy, const struct question *question,
                 const struct supposed *supposed, struct verdict *verdict)
{
	struct facts facts = { .default_agent = "main", .plugin_active = supposed->plugin_active };
	bool asked = false;

	for (question_decide(policy, question, &facts, verdict); verdict->wants_fact;
	     question_decide(policy, question, &facts, verdict)) {
		autobuf struct buf body = { 0 };

		if (strcmp(verdict->send_method, "config.get") == 0)
			buf_printf(&body, "{\"valid\":true,\"config\":%s}",
			           supposed->config ? supposed->config : "{}");
		else
			buf_puts(&body, supposed->job ? supposed->job : "{}");
		facts_add(&facts, verdict, &(struct answer){ ANSWER_OK, buf_slice(&body) });
		verdict_free(verdict);
		asked = true;
	}
	facts_free(&facts);
	return asked;
}

static json_t *
words(const char *list)
{
	json_t *array = json_array();
	struct slice rest = slice_of(list);
	struct slice word;

	while (slice_split(&rest, ' ', &word)) {
		if (word.len > 0)
			json_array_append_new(array, json_text(word));
	}
	return array;
}

json_t *
question_answer(const struct policy *policy, const struct question *question,
                const struct verdict *verdict)
{
	autobuf struct buf text = { 0 };
	struct error err;

	buf_putc(&text, '{');
	emit_str(&text, "method", question->method);
	emit_str(&text, "subject", question->subject);
	verdict_emit(&text, verdict);
	emit_str(&text, "message", verdict->message[0] ? verdict->message : NULL);
	if (verdict->decision != DECISION_DENY) {
		emit_str(&text, "sends", verdict->send_method[0] ? verdict->send_method : NULL);
		emit_bool(&text, "asAdmin", verdict->native & NATIVE_ADMIN);
		emit_bool(&text, "ownerTurn", verdict->owner_turn);
		emit_bool(&text, "filtered", verdict->filter);
	}
	buf_putc(&text, '}');

	json_t *answer = json_parse(buf_slice(&text), &err);

	json_object_set_new(answer, "also", words(buf_str(&verdict->also)));
	json_object_set_new(answer, "effects", words(verdict->effects));
	policy_locate(policy, verdict->rule, answer);
	return answer;
}
