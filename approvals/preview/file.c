/* A write to a persona file, or to another of a workspace: a diff against the live text. */
#include "approvals/diff.h"
#include "approvals/preview/previewer.h"
#include "policies/decide.h"

/* NULL unless it writes several files of a skill. */
static json_t *
files_of(const struct live_state *live)
{
	return live_state_is_for(live, "workspace.files.set")
	           ? json_object_get(live->params, "files")
	           : NULL;
}

static json_t *
look(const struct live_state *live, const char **method)
{
	static const char *const naming[] = { "agentId", "name", "sessionKey", "path" };

	if (json_array_size(live->answers) > 0)
		return NULL;

	json_t *params = json_object();

	*method = live_state_is_for(live, "agents.files.set")     ? "agents.files.get"
	          : live_state_is_for(live, "sessions.files.set") ? "sessions.files.get"
	                                                          : "workspace.files.get";
	for (size_t i = 0; i < COUNT(naming); i++)
		json_object_set(params, naming[i], json_object_get(live->params, naming[i]));
	json_object_set(params, "files", files_of(live));
	return params;
}

/* Adds one file's text, or null where there is none, to before and to after. */
static bool
read_texts(struct live_state *live, const json_t *file, const json_t *wanted, struct error *err)
{
	json_t *content = json_object_get(wanted, "content");
	bool missing = json_is_true(json_object_get(file, "missing"));

	if (!json_is_string(content) &&
	    !(json_is_null(content) && live_state_is_for(live, "workspace.files.set")))
		return error_as(err, REASON_BAD_REQUEST, "`content` must be the file's new text");
	if (!missing && !json_is_string(json_object_get(file, "content")))
		return error_as(
		    err, REASON_BAD_REQUEST,
		    "the gateway does not give this file's text, so the change cannot be "
		    "shown to an approver");
	json_array_append(live->before, missing ? json_null() : json_object_get(file, "content"));
	json_array_append(live->after, content);
	return true;
}

static bool
read_files(struct live_state *live, struct error *err)
{
	const json_t *answer = json_array_get(live->answers, 0), *files = files_of(live);
	json_t *file = json_object_get(answer, "file");
	json_t *hash = json_object_get(file, "hash");
	bool missing = json_is_true(json_object_get(file, "missing"));

	live->before = json_array();
	live->after = json_array();
	if (!files && !read_texts(live, file, live->params, err))
		return false;
	for (size_t i = 0; i < json_array_size(files); i++)
		if (!read_texts(live, json_array_get(json_object_get(answer, "files"), i),
		                json_array_get(files, i), err))
			return false;
	live->guard_key = "expectedHash";
	live->guard = !missing && json_is_string(hash) ? json_incref(hash) : NULL;
	/* With its path, since a config change can move the workspace. */
	live_state_rest_on(live, json_pack("[O? O? O?]", json_object_get(file, "path"), live->guard,
	                                   files ? live->before : json_array_get(live->before, 0)));
	return true;
}

static size_t
count_lines(struct slice diff, const char *sign)
{
	struct slice line;
	size_t count = 0;

	while (slice_split(&diff, '\n', &line))
		count += slice_starts(line, sign);
	return count;
}

static void
name_file(struct buf *out, const json_t *params, const json_t *file)
{
	const char *name = json_get_str(file, "name");
	const char *agent = json_get_str(params, "agentId");

	if (name)
		buf_printf(out, "%s of agent %s", name, agent ? agent : "(default)");
	else
		buf_printf(out, "%.*s in the workspace of session %.*s",
		           SLICE_ARG(json_slice(json_object_get(params, "path"))),
		           SLICE_ARG(json_slice(json_object_get(params, "sessionKey"))));
}

struct tally {
	size_t added, removed;
	bool had, has, differs;
};

static json_t *
text_at(struct page *page, const json_t *texts, size_t at)
{
	const json_t *text = json_array_get(texts, at);

	return page_redact(page->redactor, json_is_null(text) ? NULL : text, NULL);
}

static void
show_file(const struct live_state *live, struct page *page, size_t at, struct tally *tally)
{
	json_auto_t *before = text_at(page, live->before, at);
	json_auto_t *after = text_at(page, live->after, at);
	const json_t *file = files_of(live)
	                         ? json_array_get(json_object_get(page->params, "files"), at)
	                         : page->params;
	autobuf struct buf name = { 0 };
	autobuf struct buf diff = { 0 };

	name_file(&name, page->params, file);
	diff_unified(&diff, json_slice(before), json_slice(after));
	tally->added += count_lines(buf_slice(&diff), "+");
	tally->removed += count_lines(buf_slice(&diff), "-");
	tally->had |= before != NULL;
	tally->has |= after != NULL;
	tally->differs |= !json_equal(before, after);
	/* Among several, even an empty one must be named. */
	if (diff.len > 0 || files_of(live))
		page_diff(page, buf_str(&name), slice_at(buf_str(&diff), diff.len));
	warn_of_text(page, before, after);
}

static void
show(const struct live_state *live, struct page *page)
{
	size_t count = json_array_size(live->after);
	autobuf struct buf name = { 0 };
	struct tally tally = { 0 };

	for (size_t i = 0; i < count; i++)
		show_file(live, page, i, &tally);
	if (files_of(live))
		buf_printf(&name, "%zu files in ", count);
	name_file(&name, page->params, page->params);

	const char *verb = !tally.has ? "Delete" : !tally.had ? "Create" : "Change";

	if (tally.has && json_equal(live->before, live->after))
		page_summary(page, "Write %s with the text that it already has", buf_str(&name));
	else if (!tally.differs)
		page_summary(page, "Change %s, only in what is hidden", buf_str(&name));
	else
		page_summary(page, "%s %s (+%zu -%zu)", verb, buf_str(&name), tally.added,
		             tally.removed);
}

const struct previewer file_previewer = {
	.kind = "file",
	.changed = "the file has changed",
	.look = look,
	.read = read_files,
	.show = show,
};
