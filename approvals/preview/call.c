/* A call that has no previewer of its own: its params, and a line that says what it asks. */
#include <ctype.h>

#include "approvals/approvals.h"
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "base/text.h"

#define MAX_NAME 80
#define MAX_NAMES 3

/* Params that name what a call acts on. A summary goes into notices, so it holds no other value. */
static const char *const naming_params[] = {
	"action",   "channel",     "target",    "to",    "name",     "slug",
	"pluginId", "packageName", "provider",  "key",   "skillKey", "sessionKey",
	"deviceId", "nodeId",      "requestId", "jobId", "id",
};

/* Cut between characters. */
static void
put_name(struct buf *out, const char *before, struct slice name)
{
	size_t len = 0;
	uint32_t point;

	while (len < name.len && len < MAX_NAME)
		len += utf8_decode(slice_skip(name, len), &point) ?: 1;
	if (len > 0)
		buf_printf(out, "%s%.*s%s", before, (int)len, name.ptr,
		           len < name.len ? "..." : "");
}

static void
put_names(struct buf *out, const json_t *params, struct slice resource)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT(naming_params) && count < MAX_NAMES; i++) {
		struct slice name = json_slice(json_object_get(params, naming_params[i]));

		if (name.len == 0 || slice_eq(name, resource) || slice_has(name, SLICE("://")))
			continue;
		buf_printf(out, "%s%s", count++ ? ", " : ": ", naming_params[i]);
		put_name(out, " ", name);
	}
}

/* The first word of a command, unless that sets a variable. */
static struct slice
program_of(const json_t *params)
{
	const char *command = json_get_str(params, "command") ?: "";
	struct slice word = slice_head(slice_of(command), strcspn(command, " \t\n"));

	return slice_has(word, SLICE("=")) ? NO_SLICE : word;
}

static void
summarise(struct buf *out, const struct live_state *live, const struct page *page)
{
	struct slice method = json_slice(live->method);
	struct slice resource = json_slice(json_object_get(page->request, "resource"));

	if (live->plain && slice_is(method, METHOD_CONNECT)) {
		/* Whole, since the end of a host's name says whose it is. */
		const char *set = json_get_str(page->params, "set");

		buf_printf(out, "%s %.*s", set ? "Download from" : "Connect to",
		           SLICE_ARG(resource));
		if (set)
			buf_printf(out, " (the read-only set %s)", set);
		return;
	}
	if (live->plain && slice_starts(method, METHOD_TOOL "/")) {
		put_name(out, "Obey the chat command ", slice_skip(method, strlen(METHOD_TOOL)));
	} else if (live->plain && slice_starts(method, METHOD_TOOL)) {
		put_name(out, "Use the tool ", slice_skip(method, strlen(METHOD_TOOL)));
		put_name(out, " to run ", program_of(page->params));
		put_name(out, " on ", resource);
	} else {
		const char *about = page->about ?: "make a call";

		buf_printf(out, "%c%s (%.*s)", toupper((unsigned char)about[0]), &about[!!*about],
		           SLICE_ARG(method));
		put_name(out, " on ", resource);
	}
	put_names(out, page->params, resource);
}

static void
show_call(const struct live_state *live, struct page *page)
{
	autobuf struct buf summary = { 0 };

	summarise(&summary, live, page);
	page_summary(page, "%s", buf_str(&summary));
	if (page->params && !(json_is_object(page->params) && json_object_size(page->params) == 0))
		page_leaves(page_fields(page, "Parameters"), "", page->params);
	warn_of_text(page, NULL, page->params);
}

const struct previewer call_previewer = { .kind = PREVIEW_CALL, .show = show_call };
