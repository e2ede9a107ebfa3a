/* The gateway fetches for an agent outside its jail, so the plugin asks what the rules say. */
#include "base/alloc.h"
#include "gateway/egress/outlet.h"

struct fetch {
	struct plea plea;
	struct op *op;
	json_t *programs;
	struct buf path;
};

static void
on_answered(struct plea *plea)
{
	struct fetch *fetch = CONTAINER(plea, struct fetch, plea);
	const char *refused = strcmp(plea->why.reason, REASON_PENDING) == 0 ? "pending" : "denied";

	if (plea->status && plea->outlet)
		plea_record_refusal(plea);
	op_done(fetch->op,
	        json_pack("{ss so* ss*}", "status", plea->status ? refused : "allowed", "message",
	                  plea->status ? json_text(slice_of(plea->why.text)) : NULL, "approval",
	                  plea->approval[0] ? plea->approval : NULL));
	outlet_release(plea->outlet);
	json_decref(fetch->programs);
	buf_free(&fetch->path);
	free(fetch);
}

static bool
decide(struct fetch *fetch, struct slice text)
{
	struct plea *plea = &fetch->plea;
	struct url url;

	if (!egress_is_reader(json_string_value(json_array_get(fetch->programs, 0))))
		return plea_refuse(plea, 400, REASON_BAD_REQUEST,
		                   "program is web_fetch, attachment or preview");
	if (!url_parse(text, &url) || !url_canonical_path(url.target, &fetch->path))
		return plea_refuse(
		    plea, 400, REASON_BAD_REQUEST,
		    "give an http or https URL without a user, whose path reads one way");
	plea->attempt = (struct attempt){ fetch->programs, url.to, "GET", fetch->path.data };
	if (!plea->outlet)
		return plea_refuse(plea, 403, REASON_NO_RULE,
		                   "this agent's jail has no network; add %s to its network.allow",
		                   url.to.host);
	return plea_decide(plea);
}

void
egress_ask_fetch(struct op *op)
{
	struct fetch *fetch = NEW(struct fetch);
	struct outlet *outlet = outlet_find(op->daemon->egress, "holds",
	                                    json_get_str(op->params, "holds"), op->peer.uid);
	struct slice url = json_slice(json_object_get(op->params, "url"));
	const char *given = json_get_str(op->params, "program");
	const char *program = given ? given : PROGRAM_WEB_FETCH;

	fetch->op = op;
	fetch->programs = json_pack("[s]", program);
	fetch->plea = (struct plea){ .outlet = outlet ? outlet_hold(outlet) : NULL,
		                     .event = "fetch",
		                     .plain_read = true,
		                     /* Or each link in a chat would be a request to decide. */
		                     .never_asks = strcmp(program, PROGRAM_PREVIEW) == 0,
		                     .answered = on_answered };
	if (decide(fetch, url) && plea_spend(&fetch->plea, url.len))
		plea_admit(&fetch->plea);
	else
		on_answered(&fetch->plea);
}
