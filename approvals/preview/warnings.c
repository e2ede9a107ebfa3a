/* The plain warnings of a preview. They only draw the eye: the policy has already decided. */
#include <ctype.h>

#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/json_path.h"
#include "base/text.h"

#define MAX_URL_SHOWN 200
/* More than this, and what looks like a secret has room to be something else. */
#define USUAL_SECRET 200

static const struct {
	const char *effect;
	const char *code;
	const char *text;
} effect_warnings[] = {
	{ "cron-exec", WARNING_HOST_COMMAND, RUNS_HOST_COMMAND },
	{ "shell", WARNING_HOST_COMMAND, RUNS_HOST_COMMAND },
	{ "install", WARNING_HOST_COMMAND,
	  "Installs code that runs on the host, outside the jail." },
	{ "escape", WARNING_HOST_COMMAND, "Lets the agent leave its sandbox or workspace." },
	{ "unguard", WARNING_HOST_COMMAND,
	  "Changes the sandbox, the gateway's auth or gatelatch's plugin." },
	{ "restart", "restart", "Restarts the gateway, which ends its running turns." },
	{ "credentials", "credentials", "Makes a credential that works without gatelatch." },
	{ "secrets", "reveals_secret", "Reveals a secret." },
	{ "delete", "deletes", "Deletes what cannot be brought back." },
};

/* Each list has patterns for a config path, separated by spaces. */
static const char runs_code[] =
    "*.command *.args *.argv *.setupCommand *.executablePath *.cliPath *.cliBackends.* env.* "
    "plugins.load.* plugins.installs.* hooks.internal.* hooks.transformsDir secrets.providers.*";
static const char about_tools[] = "tools.* *.tools.* *.sandbox.* commands.* approvals.*";
static const char restarts[] = "gateway.* discovery.* mcp.apps.* secrets.egressProxy*";
static const char reloads_hot[] =
    "gateway.remote.* gateway.reload.* gateway.http.endpoints.* gateway.tools.* gateway.nodes.* "
    "gateway.terminal.* gateway.trustedProxies gateway.roles* gateway.auth.rateLimit.* "
    "gateway.controlUi.enabled gateway.controlUi.allowedOrigins gateway.publicOrigin";

void
warn_of_effects(struct page *page, const json_t *summary)
{
	/* Removing a job needs the scope that could have added it, but runs nothing. */
	if (json_member_is(summary, "method", "cron.remove"))
		return;
	for (size_t i = 0; i < COUNT(effect_warnings); i++)
		if (json_has_str(json_object_get(summary, "effects"), effect_warnings[i].effect))
			page_warn(page, effect_warnings[i].code, "%s", effect_warnings[i].text);
}

static bool
fits(const char *patterns, const char *path)
{
	struct slice rest = slice_of(patterns);
	struct slice pattern;

	while (slice_split(&rest, ' ', &pattern))
		if (text_match(pattern, slice_of(path)))
			return true;
	return false;
}

/* Whether both are arrays, and all of part is in whole. */
static bool
is_subset(const json_t *part, const json_t *whole)
{
	json_t *item;
	size_t at;

	json_array_foreach (part, at, item)
		if (!json_is_string(item) || !json_has_str(whole, json_string_value(item)))
			return false;
	return json_is_array(part) && json_is_array(whole);
}

static bool
plainly_narrows(const char *path, const json_t *old, const json_t *now)
{
	if (fits("*.deny", path))
		return !old || is_subset(old, now);
	/* An empty list allows everything. */
	if (fits("*.allow", path))
		return json_array_size(now) > 0 && is_subset(now, old);
	if (fits("*.alsoAllow", path))
		return !now || is_subset(now, old);
	return json_is_false(now) && fits("*.enabled commands.*", path) &&
	       !fits("*.sandbox.* *.loopDetection.* approvals.*", path);
}

/* All the text in a value, keys too, a line each. */
static void
gather_text(struct buf *out, const json_t *value)
{
	const char *key;
	json_t *member;
	size_t at;

	if (json_is_string(value)) {
		buf_add(out, json_slice(value));
		buf_putc(out, '\n');
	}
	json_array_foreach (value, at, member)
		gather_text(out, member);
	json_object_foreach ((json_t *)value, key, member) {
		buf_printf(out, "%s\n", key);
		gather_text(out, member);
	}
}

static bool
names_command(const json_t *value)
{
	json_t *item;
	size_t at;

	json_array_foreach (value, at, item)
		if (json_object_get(item, "command"))
			return true;
	return false;
}

void
warn_of_setting(struct page *page, const char *path, const json_t *old, const json_t *now)
{
	if (now && (fits(runs_code, path) || names_command(now)))
		page_warn(page, WARNING_HOST_COMMAND, "Sets what the gateway runs on the host: %s.",
		          path);
	if (fits(about_tools, path) && !plainly_narrows(path, old, now))
		page_warn(page, "widens_tools", "May widen what the agent's tools can do: %s.",
		          path);
	if (fits(restarts, path) && !fits(reloads_hot, path))
		page_warn(page, "restart", "Restarts the gateway, which ends its running turns.");
}

static bool
in_url(char c)
{
	return (unsigned char)c > ' ' && !strchr("\"'<>()`", c);
}

/* Takes the next URL off *rest. */
static bool
take_url(struct slice *rest, struct slice *url)
{
	for (size_t at = 1; at < rest->len; at++) {
		size_t start = at;
		size_t end = at;

		if (rest->ptr[at] != ':' || !slice_starts(slice_skip(*rest, at), "://"))
			continue;
		while (start > 0 && isalpha((unsigned char)rest->ptr[start - 1]))
			start--;
		while (end < rest->len && in_url(rest->ptr[end]))
			end++;
		while (strchr(".,;", rest->ptr[end - 1]))
			end--;
		*url = slice_skip(slice_head(*rest, end), start);
		*rest = slice_skip(*rest, end);
		return true;
	}
	return false;
}

static void
warn_of_urls(struct page *page, struct slice old, struct slice now)
{
	json_auto_t *known = json_object();
	struct slice url;

	while (take_url(&old, &url))
		json_object_setn_new(known, url.ptr, url.len, json_true());
	while (take_url(&now, &url)) {
		if (json_object_getn(known, url.ptr, url.len))
			continue;
		page_warn(page, WARNING_NEW_URL, "Adds a webhook or URL: %.*s%s",
		          SLICE_ARG(slice_head(url, MAX_URL_SHOWN)),
		          url.len > MAX_URL_SHOWN ? CUT_SHORT : "");
	}
}

static bool
has_unseen(struct slice line)
{
	autobuf struct buf shown = { 0 };

	/* A file with CRLF line ends hides nothing. */
	line = slice_ends(line, "\r") ? slice_head(line, line.len - 1) : line;
	text_show_lines(&shown, line);
	return !slice_eq(buf_slice(&shown), line);
}

static void
warn_of_secret(struct page *page)
{
	page_warn(page, WARNING_SECRET, "Adds a secret, shown below only as [redacted:...].");
	if (page->hidden > USUAL_SECRET)
		page_warn(page, WARNING_SECRET,
		          "Hides %zu bytes as secrets, which is room for instructions or code.",
		          page->hidden);
}

static void
warn_of_unseen(struct page *page, struct slice old, struct slice now)
{
	json_auto_t *known = json_object();
	struct slice line;

	while (slice_split(&old, '\n', &line))
		json_object_setn_new(known, line.ptr, line.len, json_true());
	while (slice_split(&now, '\n', &line)) {
		if (json_object_getn(known, line.ptr, line.len))
			continue;
		if (has_unseen(line))
			page_warn(
			    page, WARNING_UNSEEN,
			    "Adds invisible or control characters, spelt out below as <U+...>.");
		if (slice_has(line, SLICE(REDACTED_PREFIX)))
			warn_of_secret(page);
	}
}

void
warn_of_text(struct page *page, const json_t *before, const json_t *after)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf now = { 0 };

	gather_text(&old, before);
	gather_text(&now, after);
	warn_of_urls(page, buf_slice(&old), buf_slice(&now));
	warn_of_unseen(page, buf_slice(&old), buf_slice(&now));
}
