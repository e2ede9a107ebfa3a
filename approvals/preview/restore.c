/* A restore of several files and jobs: a diff for each. The history says what they are. */
#include "approvals/approvals.h"
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "base/alloc.h"

static json_t *
look(const struct live_state *live, const char **method)
{
	*method = METHOD_RESTORE_PREVIEW;
	return json_array_size(live->answers) == 0 ? json_incref(live->params) : NULL;
}

static void
show_step(struct page *page, const json_t *step)
{
	const json_t *before = json_object_get(step, "before");
	const json_t *after = json_object_get(step, "after");
	const char *name = json_get_str(step, "name");
	const char *verb = json_is_null(after)    ? "Remove"
	                   : json_is_null(before) ? "Bring back"
	                                          : "Change";
	autofree char *title = name ? xasprintf("%s the job \"%s\"", verb, name)
	                            : xasprintf("%s %s", verb, json_get_str(step, "resource"));
	json_t *note;
	size_t i;

	page_diff(page, title, json_slice(json_object_get(step, "diff")));
	json_array_foreach (json_object_get(step, "notes"), i, note)
		page_warn(page, "restore", "%s", json_string_value(note));
	if (job_runs_on_host(after))
		page_warn(page, WARNING_HOST_COMMAND, RUNS_HOST_COMMAND);
	if (!json_is_null(after))
		warn_of_text(page, json_is_null(before) ? NULL : before, after);
}

static void
show(const struct live_state *live, struct page *page)
{
	const json_t *steps = json_array_get(live->answers, 0), *step;
	const char *time = json_get_str(page->params, "to");
	size_t count = json_array_size(steps), i;

	if (time)
		page_summary(page, "Restore agent %s to %s (%zu %s)",
		             json_get_str(page->params, "agentId"), time, count,
		             count == 1 ? "change" : "changes");
	else
		page_summary(page, "Restore %s",
		             json_get_str(json_array_get(steps, 0), "resource"));
	json_array_foreach (steps, i, step)
		show_step(page, step);
}

/* Its params name the versions that it replaces, so it needs no basis. */
const struct previewer restore_previewer = {
	.kind = "restore",
	.look = look,
	.show = show,
};
