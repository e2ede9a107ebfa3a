/* What the plugin asks and reports, on the agent socket. */
#include "agent/plugin/request.h"
#include "agent/plugin/writes.h"

static void
attach(struct op *op)
{
	plugin_attach(op->module, op);
}

/* The plugin's answer to an item of its agent.attach. */
static void
answer(struct op *op)
{
	const json_t *body = json_object_get(op->params, "body");
	bool ok = json_is_true(json_object_get(op->params, "ok"));
	const struct op *link = ((const struct plugin *)op->module)->link;
	autobuf struct buf text = { 0 };
	struct error err;

	if (json_is_object(body) && link && link->peer.pid == op->peer.pid) {
		json_append(&text, body);
		if (plugin_answer(
		        op->module, json_get_int(op->params, "id", 0),
		        &(struct answer){ ok ? ANSWER_OK : ANSWER_ERROR, buf_slice(&text) })) {
			op_done(op, NULL);
			return;
		}
	}
	op_fail(op, error_fill(&err, REASON_BAD_REQUEST, 0, "no call waits for this answer"));
}

const struct op_type plugin_ops[] = {
	{ "agent.attach", RIGHT_AGENT, attach },
	{ "agent.answer", RIGHT_AGENT, answer },
	{ "agent.tool", RIGHT_AGENT, plugin_ask_tool },
	{ "agent.report", RIGHT_AGENT, plugin_report_tool },
	{ "agent.turn", RIGHT_AGENT, plugin_report_turn },
	{ "agent.change", RIGHT_AGENT, plugin_ask_change },
	{ "agent.session", RIGHT_AGENT, session_report },
	{ "agent.outcome", RIGHT_AGENT, plugin_await_outcome },
	{ "gateway.write", RIGHT_AGENT, writes_judge },
	{ "gateway.writing", RIGHT_AGENT, writes_expected },
	{ 0 },
};
