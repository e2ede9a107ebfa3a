/* Applying a skill proposal. The call has only its id, so its text is read from the gateway. */
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/json_path.h"
#include "policies/decide.h"

static json_t *
look(const struct live_state *live, const char **method)
{
	if (json_array_size(live->answers) > 0)
		return NULL;
	*method = "skills.proposals.inspect";
	return json_pack("{sO* sO*}", "agentId", json_object_get(live->params, "agentId"),
	                 "proposalId", json_object_get(live->params, "proposalId"));
}

static bool
read_proposal(struct live_state *live, struct error *err)
{
	const json_t *proposal = json_array_get(live->answers, 0);

	if (!json_get_str(proposal, "content") || !json_get_str(proposal, "revisionHash"))
		return error_as(
		    err, REASON_BAD_REQUEST,
		    "the gateway does not give this proposal's text and revision, so it "
		    "cannot be shown to an approver");
	live->after =
	    json_pack("{sO* sO* sO sO*}", "name", json_at(proposal, "record.target.skillName"),
	              "file", json_at(proposal, "record.target.skillFile"), "content",
	              json_object_get(proposal, "content"), "supportFiles",
	              json_object_get(proposal, "supportFiles"));
	live->guard_key = "expectedRevisionHash";
	live->guard = json_incref(json_object_get(proposal, "revisionHash"));
	live_state_rest_on(live, json_pack("[O O]", live->guard, live->after));
	return true;
}

static void
show_file(json_t *fields, const json_t *file, const char *name_key)
{
	page_field(fields, json_get_str(file, name_key) ?: "(unnamed)",
	           json_slice(json_object_get(file, "content")));
}

static void
show(const struct live_state *live, struct page *page)
{
	size_t hidden = redactor_hidden(page->redactor);
	json_auto_t *skill = page_redact(page->redactor, live->after, NULL);
	json_t *fields = page_fields(page, "The files that it writes");
	json_t *file;
	size_t at;

	page->hidden += redactor_hidden(page->redactor) - hidden;
	page_summary(page, "Apply the proposal for the skill \"%.*s\"",
	             SLICE_ARG(json_slice(json_object_get(skill, "name"))));
	show_file(fields, skill, "file");
	json_array_foreach (json_object_get(skill, "supportFiles"), at, file)
		show_file(fields, file, "path");
	page_leaves(page_fields(page, "Parameters"), "", page->params);
	warn_of_text(page, NULL, skill);
}

const struct previewer skill_previewer = {
	.kind = PREVIEW_CALL,
	.changed = "the proposal has changed",
	.look = look,
	.read = read_proposal,
	.show = show,
};
