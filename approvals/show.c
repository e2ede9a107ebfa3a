/*
 * Every line of the requester's text starts in a gutter, also where it wraps, so that none of it
 * can pass for a line of ours.
 */
#include "approvals/show.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/units.h"

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "1;33"
#define CYAN "36"
#define MAX_NAME_WIDTH 24
#define TAB_WIDTH 8

const char *
approval_text(const json_t *object, const char *key)
{
	const char *text = json_get_str(object, key);

	return text ? text : "";
}

void
approval_when(struct buf *out, const json_t *object, const char *key)
{
	int64_t at = 0;

	if (!clock_parse(slice_of(approval_text(object, key)), &at))
		return;

	int64_t away = llabs(at - clock_now());

	away -= away % (away >= 10 * MINUTE_MS ? MINUTE_MS : SECOND_MS);
	if (away == 0)
		buf_puts(out, "now");
	else
		buf_printf(out, at > clock_now() ? "in %s" : "%s ago", duration_format(away).text);
}

/* How many bytes of text surely fit in room columns. What may be wide counts as wide. */
static size_t
fitting(struct slice text, size_t room)
{
	size_t len = 0;
	size_t space = 0;
	uint32_t point = 0;

	while (len < text.len) {
		size_t step = utf8_decode(slice_skip(text, len), &point);
		size_t width = point == '\t' ? TAB_WIDTH : point >= 0x1100 ? 2 : 1;

		if (width > room && len > 0)
			return space > len / 2 ? space : len;
		room -= width > room ? room : width;
		len += step ? step : 1;
		space = point == ' ' ? len : space;
	}
	return len;
}

/* Each further line of text, and each wrapped piece, starts with gutter in place of head. */
static void
put(struct screen *screen, const char *style, const char *head, const char *gutter,
    struct slice text)
{
	autobuf struct buf safe = { 0 };
	size_t room =
	    screen->columns > strlen(gutter) ? screen->columns - strlen(gutter) : SIZE_MAX;
	bool styled = screen->colour && style;
	struct slice line;

	text_show_lines(&safe, text);
	for (struct slice rest = buf_slice(&safe); slice_split(&rest, '\n', &line);) {
		do {
			struct slice piece = slice_head(line, fitting(line, room));

			if (styled)
				buf_printf(screen->out, "\033[%sm", style);
			buf_printf(screen->out, "%s%.*s%s\n", head, SLICE_ARG(piece),
			           styled ? "\033[m" : "");
			screen->lines++;
			line = slice_skip(line, piece.len);
			head = gutter;
		} while (line.len > 0);
	}
}

static void
put_title(struct screen *screen, const char *title)
{
	put(screen, NULL, "", "", SLICE(""));
	put(screen, BOLD, "", "  | ", slice_of(title));
}

static void
put_field(struct screen *screen, int width, const char *name, const char *value)
{
	autofree char *head =
	    xasprintf("  %-*s  ", width, strlen(name) > (size_t)width ? "" : name);
	autofree char *gutter = xasprintf("  %*s| ", width, "");

	if (strlen(name) > (size_t)width)
		put(screen, NULL, "  ", "  | ", slice_of(name));
	put(screen, NULL, head, gutter, slice_of(value));
}

static void
put_fields(struct screen *screen, const json_t *fields)
{
	size_t width = 0;
	json_t *field;
	size_t at;

	json_array_foreach (fields, at, field) {
		size_t len = strlen(approval_text(field, "name"));

		width = len > width && len <= MAX_NAME_WIDTH ? len : width;
	}
	json_array_foreach (fields, at, field)
		put_field(screen, (int)width, approval_text(field, "name"),
		          approval_text(field, "value"));
}

static void
put_diff(struct screen *screen, struct slice diff)
{
	struct slice line;

	while (slice_split(&diff, '\n', &line)) {
		if (line.len == 0)
			continue;

		char sign = line.ptr[0];
		char head[] = { sign, '\0' };
		char gutter[] = { sign, ' ', '|', ' ', '\0' };

		put(screen,
		    sign == '+'   ? GREEN
		    : sign == '-' ? RED
		    : sign == '@' ? CYAN
		                  : NULL,
		    head, gutter, slice_skip(line, 1));
	}
}

static void
put_changes(struct screen *screen, const json_t *changes)
{
	json_t *change;
	size_t at;

	json_array_foreach (changes, at, change) {
		const char *secret = json_get_str(change, "secret");
		autofree char *path =
		    xasprintf(secret ? "%s (secret %s)" : "%s%s", approval_text(change, "path"),
		              secret ? secret : "");
		const char *old = json_get_str(change, "old");
		const char *now = json_get_str(change, "new");

		put(screen, NULL, "  ", "  | ", slice_of(path));
		put(screen, RED, "    - ", "    - | ", slice_of(old ? old : "(not set)"));
		put(screen, GREEN, "    + ", "    + | ", slice_of(now ? now : "(not set)"));
	}
}

static void
put_section(struct screen *screen, const json_t *section)
{
	put_title(screen, approval_text(section, "title"));
	put_fields(screen, json_object_get(section, "fields"));
	put_diff(screen, json_slice(json_object_get(section, "diff")));
	put_changes(screen, json_object_get(section, "changes"));
}

static void
add_member(struct buf *out, const char *before, const json_t *object, const char *key)
{
	if (!json_get_str(object, key))
		return;
	buf_puts(out, out->len > 0 ? before : "");
	text_show(out, slice_of(approval_text(object, key)));
}

/* Writes the line if it has text, and empties it. */
static void
put_fact(struct screen *screen, const char *name, struct buf *line)
{
	if (line->len > 0)
		put_field(screen, (int)strlen("Asked by"), name, buf_str(line));
	buf_truncate(line, 0);
}

static void
describe_votes(struct buf *out, const json_t *approval)
{
	const json_t *votes = json_object_get(approval, "votes");
	json_t *item;
	size_t at;

	if (json_object_get(approval, "grant")) {
		buf_printf(out, "none needed, under the grant %s",
		           approval_text(approval, "grant"));
		add_member(out, " from ", approval, "approver");
		return;
	}
	buf_printf(out, "%zu of %d", json_array_size(votes),
	           (int)json_get_int(approval, "quorum", 1));
	json_array_foreach (votes, at, item) {
		add_member(out, at ? ", " : ": ", item, "approver");
		buf_puts(out, json_object_get(item, "signature") ? " (signed)" : "");
	}
	json_array_foreach (json_object_get(approval, "approvers"), at, item)
		buf_printf(out, "%s%s", at ? ", " : "; approvers: ", json_string_value(item));
	if (json_is_true(json_object_get(approval, "requireSignature")))
		buf_puts(out, "; each must be signed");
	add_member(out, "; made the grant ", approval, "granted");
}

static void
put_context(struct screen *screen, const json_t *approval, const char *always)
{
	autobuf struct buf line = { 0 };

	if (json_object_get(approval, "untrusted"))
		buf_puts(&line, "untrusted text");
	add_member(&line, " from ", approval, "untrusted");
	put_fact(screen, "After", &line);
	add_member(&line, "", approval, "grantNotUsed");
	put_fact(screen, "Grant", &line);
	if (json_object_get(approval, "alwaysCovers"))
		buf_puts(&line, always);
	add_member(&line, " would allow ", approval, "alwaysCovers");
	put_fact(screen, "Always", &line);
}

static void
put_facts(struct screen *screen, const json_t *approval)
{
	autobuf struct buf line = { 0 };
	const char *state = approval_text(approval, "state");

	add_member(&line, "", approval, "state");
	add_member(&line, " by ", strcmp(state, "denied") == 0 ? approval : NULL, "approver");
	add_member(&line, ": ", approval, "reason");
	add_member(&line, ", waiting: ", approval, "waiting");
	if (strcmp(state, "pending") == 0 || strcmp(state, "approved") == 0) {
		buf_puts(&line, ", expires ");
		approval_when(&line, approval, "expiresAt");
	}
	put_fact(screen, "State", &line);
	add_member(&line, "", approval, "subject");
	add_member(&line, ", from ", approval, "peer");
	buf_puts(&line, ", ");
	approval_when(&line, approval, "createdAt");
	put_fact(screen, "Asked by", &line);
	add_member(&line, "", approval, "token");
	add_member(&line, ", minted by ", approval, "minter");
	put_fact(screen, "Token", &line);
	add_member(&line, "", approval, "method");
	add_member(&line, ", needing ", approval, "scope");
	add_member(&line, " ", approval, "also");
	put_fact(screen, "Call", &line);
	describe_votes(&line, approval);
	put_fact(screen, "Votes", &line);
	put_context(screen, approval, "approve --always");
	add_member(&line, "", approval, "digest");
	put_fact(screen, "Digest", &line);
}

static void
put_recent(struct screen *screen, const json_t *recent)
{
	json_t *call;
	size_t at;

	if (json_array_size(recent) > 0)
		put_title(screen, "The same subject's latest calls");
	json_array_foreach (recent, at, call) {
		autobuf struct buf line = { 0 };
		autobuf struct buf when = { 0 };
		int64_t count = json_get_int(call, "count", 1);

		approval_when(&when, call, "time");
		add_member(&line, "", call, "method");
		add_member(&line, " ", call, "resource");
		add_member(&line, ": ", call, "decision");
		if (count > 1)
			buf_printf(&line, ", %d times", (int)count);
		put_field(screen, (int)strlen("9m59s ago"), buf_str(&when), buf_str(&line));
	}
}

void
approval_show_gist(struct screen *screen, const json_t *approval)
{
	const json_t *preview = json_object_get(approval, "preview");
	autofree char *title =
	    xasprintf("%s  %s", approval_text(approval, "id"), approval_text(preview, "summary"));
	json_t *warning;
	size_t at;

	put(screen, BOLD, "", "  | ", slice_of(title));
	json_array_foreach (json_object_get(preview, "warnings"), at, warning)
		put(screen, YELLOW, "  Warning: ", "         | ",
		    slice_of(approval_text(warning, "text")));
}

static void
put_sections(struct screen *screen, const json_t *approval)
{
	json_t *section;
	size_t at;

	json_array_foreach (json_object_get(json_object_get(approval, "preview"), "sections"), at,
	                    section)
		put_section(screen, section);
}

void
approval_show_change(struct screen *screen, const json_t *approval)
{
	put_context(screen, approval, "this");
	put_sections(screen, approval);
}

void
approval_show(struct screen *screen, const json_t *approval)
{
	approval_show_gist(screen, approval);
	put(screen, NULL, "", "", SLICE(""));
	put_facts(screen, approval);
	put_recent(screen, json_object_get(json_object_get(approval, "preview"), "recent"));
	put_sections(screen, approval);
}
