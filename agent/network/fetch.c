/* The gateway fetches for an agent outside its jail, so the plugin asks what the rules say. */
#include "agent/network/private.h"
#include "base/alloc.h"

struct fetch {
	struct admission admission;
	struct op *op;
	json_t *programs;
	struct buf path;
};

static void
on_answered(struct admission *admission)
{
	struct fetch *fetch = CONTAINER(admission, struct fetch, admission);
	const char *refused =
	    strcmp(admission->request.why.reason, REASON_PENDING) == 0 ? "pending" : "denied";

	if (admission->request.status && admission->network)
		admission_record_refusal(admission);
	if (!admission->request.status)
		admission_lend(admission);
	op_done(fetch->op,
	        json_pack("{ss so* ss*}", "status", admission->request.status ? refused : "allowed",
	                  "message",
	                  admission->request.status
	                      ? json_text(slice_of(admission->request.why.text))
	                      : NULL,
	                  "approval", admission->approval[0] ? admission->approval : NULL));
	network_release(admission->network);
	json_decref(fetch->programs);
	buf_free(&fetch->path);
	free(fetch);
}

static bool
decide(struct fetch *fetch, struct slice text)
{
	struct admission *admission = &fetch->admission;
	struct url url;

	if (!egress_is_reader(json_string_value(json_array_get(fetch->programs, 0))))
		return egress_refuse(&admission->request, 400, REASON_BAD_REQUEST,
		                     "program is web_fetch, attachment or preview");
	if (!url_parse(text, &url) || !url_canonical_path(url.target, &fetch->path))
		return egress_refuse(
		    &admission->request, 400, REASON_BAD_REQUEST,
		    "give an http or https URL without a user, whose path reads one way");
	admission->request.attempt =
	    (struct attempt){ fetch->programs, url.to, "GET", fetch->path.data };
	if (!admission->network)
		return egress_refuse(
		    &admission->request, 403, REASON_NO_RULE,
		    "this agent's jail has no network; add %s to its network.allow", url.to.host);
	return egress_match(&admission->request);
}

void
fetch_ask(struct op *op)
{
	struct fetch *fetch = NEW(struct fetch);
	struct jail_network *network =
	    network_find(op->module, "holds", json_get_str(op->params, "holds"), op->peer.uid);
	struct slice url = json_slice(json_object_get(op->params, "url"));
	const char *given = json_get_str(op->params, "program");
	const char *program = given ? given : PROGRAM_WEB_FETCH;

	fetch->op = op;
	fetch->programs = json_pack("[s]", program);
	fetch->admission =
	    (struct admission){ .request.allowance = network ? &network->allowance : NULL,
		                .network = network ? network_hold(network) : NULL,
		                .event = "fetch",
		                .plain_read = true,
		                /* Or each link in a chat would be a request to decide. */
		                .never_asks = strcmp(program, PROGRAM_PREVIEW) == 0,
		                .by_gateway = true,
		                .session = json_get_str(op->params, "session"),
		                .run = json_get_str(op->params, "run"),
		                .answered = on_answered };
	if (decide(fetch, url) && egress_spend(&fetch->admission.request, url.len))
		admission_start(&fetch->admission);
	else
		on_answered(&fetch->admission);
}
