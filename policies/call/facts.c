#include "policies/call/call.h"

#include "base/text.h"

static bool
take_fact(struct call *call, const char *method, const struct fact *fact, struct slice *payload)
{
	struct slice body = buf_slice(&fact->body);
	autobuf struct buf message = { 0 };
	autobuf struct buf shown = { 0 };
	struct error err;

	if (fact->status == ANSWER_OK && scan_check(body, &err) && scan_type(body) == SCAN_OBJECT) {
		*payload = body;
		return true;
	}

	/* The gateway says UNAVAILABLE while it starts, which is no fault of the request. */
	bool refused =
	    fact->status == ANSWER_ERROR && !scan_string_is(scan_get(body, "code"), "UNAVAILABLE");

	if (fact->status == ANSWER_OK)
		buf_puts(&message, "its answer cannot be read");
	else if (fact->status != ANSWER_ERROR || !scan_string(scan_get(body, "message"), &message))
		buf_add(&message, body);
	text_show(&shown, buf_slice(&message));
	return verdict_deny(call->verdict, refused ? REASON_BAD_REQUEST : REASON_NO_UPSTREAM,
	                    "facts", "%.*s cannot be judged, because %s failed: %s",
	                    SLICE_ARG(call->request->method), method, buf_str(&shown));
}

bool
call_fetch(struct call *call, const char *method, struct slice params, struct slice *payload)
{
	autofree char *question = fact_question(method, params);
	struct verdict *verdict = call->verdict;

	for (size_t i = 0; i < call->facts->count; i++) {
		if (strcmp(call->facts->fetched[i].question, question) == 0)
			return take_fact(call, method, &call->facts->fetched[i], payload);
	}
	verdict->wants_fact = call->facts->count < FACTS_MAX;
	verdict->native = NATIVE_READ;
	VERDICT_SET(verdict->send_method, slice_of(method));
	buf_add(&verdict->send_params, params);
	return verdict_deny(verdict, REASON_NO_UPSTREAM, "facts",
	                    "%.*s cannot be judged without the gateway's answer to %s; try again",
	                    SLICE_ARG(call->request->method), method);
}

/* While its file is invalid, the gateway runs on the last good config but shows an empty one. */
bool
call_fetch_snapshot(struct call *call, struct slice *payload)
{
	if (!call_fetch(call, "config.get", SLICE("{}"), payload))
		return false;
	return scan_type(scan_get(*payload, "valid")) == SCAN_TRUE ||
	       verdict_deny(call->verdict, REASON_NO_UPSTREAM, "facts",
	                    "%.*s cannot be judged while the gateway's config file is invalid; run "
	                    "`openclaw doctor` on its host",
	                    SLICE_ARG(call->request->method));
}

bool
call_fetch_config(struct call *call, const char *setting, struct slice *value)
{
	struct slice path = slice_of(setting);
	struct slice step;
	char key[PARAM_KEY_SIZE];

	*value = NO_SLICE;
	if (!call_plausible(call))
		return true;
	if (!call_fetch_snapshot(call, value))
		return false;
	*value = scan_get(*value, "config");
	while (slice_split(&path, '.', &step))
		*value = slice_copy(step, key, sizeof(key)) ? scan_get(*value, key) : NO_SLICE;
	return true;
}

static bool
has_setting(struct slice value, struct slice path, const char *wanted)
{
	autobuf struct buf scratch = { 0 };
	enum scan_type type = scan_type(value);
	struct slice step, key, inner;

	if (!slice_split(&path, '.', &step)) {
		while (type == SCAN_ARRAY && scan_item(&value, &inner)) {
			if (scan_string_is(inner, wanted))
				return true;
		}
		return type != SCAN_ARRAY && slice_is(value_text(value, &scratch), wanted);
	}
	while (type == SCAN_ARRAY && slice_is(step, "*") && scan_item(&value, &inner)) {
		if (has_setting(inner, path, wanted))
			return true;
	}
	while (type == SCAN_OBJECT && scan_member(&value, &key, &inner)) {
		if ((slice_is(step, "*") || slice_eq(step, value_text(key, &scratch))) &&
		    has_setting(inner, path, wanted))
			return true;
	}
	return false;
}

bool
call_fetch_setting(struct call *call, const char *setting, const char *wanted, bool *holds)
{
	struct slice config;

	if (!call_fetch_config(call, NULL, &config))
		return false;
	*holds = has_setting(config, slice_of(setting), wanted);
	return true;
}

bool
call_plausible(const struct call *call)
{
	const struct scopes *scopes = call->request->scopes;

	return scopes_mention(scopes, call->effects[0]->scope) ||
	       scopes_name_method(scopes, call->request->method);
}
