#include "egress/request.h"

#include <sys/mman.h>

size_t
allowance_size(const struct egress_allowance *allowance)
{
	for (size_t i = 0; i < allowance->rules.count; i++)
		if (allowance->rules.items[i].max_sent)
			return allowance->rules.count * sizeof(*allowance->sent);
	return 0;
}

void
allowance_map(struct egress_allowance *allowance, int fd)
{
	void *counts =
	    mmap(NULL, allowance_size(allowance), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	allowance->sent = counts == MAP_FAILED ? NULL : counts;
}

void
allowance_free(struct egress_allowance *allowance)
{
	if (allowance->sent)
		munmap((void *)allowance->sent, allowance_size(allowance));
	egress_rules_free(&allowance->rules);
}

bool
egress_refuse(struct egress_request *request, int status, const char *reason, const char *format,
              ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	request->status = status;
	return error_as(&request->why, reason, "%s", buf_str(&text));
}

bool
egress_match(struct egress_request *request)
{
	autobuf struct buf message = { 0 };

	request->rule = egress_decide(&request->allowance->rules, &request->attempt);
	if (request->rule)
		return true;
	egress_refusal(&message, &request->attempt);
	return egress_refuse(request, 403, REASON_NO_RULE, "%s", buf_str(&message));
}

bool
egress_spend(struct egress_request *request, size_t bytes)
{
	const struct egress_allowance *allowance = request->allowance;
	const struct egress_rule *rule = request->rule;

	if (!rule || rule->max_sent == 0)
		return true;
	if (allowance->sent &&
	    atomic_fetch_add(&allowance->sent[rule - allowance->rules.items], bytes) + bytes <=
	        (uint64_t)rule->max_sent)
		return true;
	return egress_refuse(
	    request, 403, "byte_cap",
	    "the rule %s lets this jail send %s in all, and that is used up; raise "
	    "its maxSent",
	    rule->name, json_get_str(rule->written, "maxSent"));
}

json_t *
egress_refusal_fields(const struct egress_request *request)
{
	if (request->status == 0)
		return json_object();
	return json_pack("{si ss so sI}", "status", request->status, "reason", request->why.reason,
	                 "problem", json_text(slice_of(request->why.text)), "retryMs",
	                 (json_int_t)request->why.retry_ms);
}

bool
egress_take_refusal(struct egress_request *request, const json_t *fields)
{
	int status = (int)json_get_int(fields, "status", 0);

	if (status == 0)
		return true;
	egress_refuse(request, status, json_get_str(fields, "reason"), "%s",
	              json_get_str(fields, "problem"));
	request->why.retry_ms = json_get_int(fields, "retryMs", 0);
	return false;
}
