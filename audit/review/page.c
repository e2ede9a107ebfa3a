#include "audit/review/page.h"

#include <inttypes.h>

#include "base/embed.h"
#include "base/text.h"
#include "base/units.h"

#define PLOT_HEIGHT 100.0
/* One refusal among a million reads must still show. */
#define LEAST_HEIGHT 2.0
#define BAR_WIDTH 10

EMBED(style, "audit/review/page.css")

/* From the bottom of a bar up. */
static const struct {
	const char *name;
	const char *label;
} series[] = {
	{ "deny", "denied" },
	{ "hold", "held" },
	{ "allow", "allowed" },
	{ "other", "other records" },
};

/* Every byte that came from a record passes through here. */
static void
add_text(struct buf *out, struct slice text, bool lines)
{
	autobuf struct buf shown = { 0 };

	(lines ? text_show_lines : text_show)(&shown, text);
	for (size_t i = 0; i < shown.len; i++) {
		if (strchr("<>&\"'", shown.data[i]))
			buf_printf(out, "&#%d;", shown.data[i]);
		else
			buf_putc(out, shown.data[i]);
	}
}

static void
add_member(struct buf *out, const char *before, const json_t *object, const char *key,
           const char *after)
{
	struct slice text = json_slice(json_object_get(object, key));

	if (!text.ptr)
		return;
	buf_puts(out, before);
	add_text(out, text, false);
	buf_puts(out, after);
}

/* To the second, which is enough for a reader who has the record's number too. */
static void
add_time(struct buf *out, const json_t *object, const char *key)
{
	struct slice time = json_slice(json_object_get(object, key));

	add_text(out, slice_head(time, strlen("2026-03-01")), false);
	buf_putc(out, ' ');
	add_text(out, slice_head(slice_skip(time, strlen("2026-03-01T")), strlen("14:00:00")),
	         false);
}

static int64_t
bar_total(const json_t *bar)
{
	int64_t total = 0;

	for (size_t i = 0; i < COUNT(series); i++)
		total += json_get_int(bar, series[i].name, 0);
	return total;
}

static void
add_bar(struct buf *out, const json_t *bar, size_t place, int64_t peak)
{
	size_t layers = COUNT(series);
	double room = PLOT_HEIGHT - LEAST_HEIGHT * (double)layers;
	double top = PLOT_HEIGHT;

	for (size_t i = 0; i < COUNT(series); i++) {
		int64_t count = json_get_int(bar, series[i].name, 0);

		if (count == 0)
			continue;

		double height = room * (double)count / (double)peak;

		height = height < LEAST_HEIGHT ? LEAST_HEIGHT : height;
		top -= height;
		buf_printf(
		    out,
		    "<rect class=\"%s\" x=\"%zu\" y=\"%.2f\" width=\"%d\" height=\"%.2f\"><title>",
		    series[i].name, place * BAR_WIDTH + 1, top, BAR_WIDTH - 2, height);
		add_time(out, bar, "time");
		buf_printf(out, ": %" PRId64 " %s</title></rect>\n", count, series[i].label);
	}
}

static void
add_legend(struct buf *out, const json_t *bars)
{
	buf_puts(out, "<ul class=\"keys\">");
	for (size_t i = 0; i < COUNT(series); i++) {
		int64_t total = 0;

		for (size_t j = 0; j < json_array_size(bars); j++)
			total += json_get_int(json_array_get(bars, j), series[i].name, 0);
		buf_printf(out, "<li><i class=\"%s\"></i><b>%" PRId64 "</b> %s</li>",
		           series[i].name, total, series[i].label);
	}
	buf_puts(out, "</ul>\n");
}

static void
add_plot(struct buf *out, const json_t *report)
{
	const json_t *bars = json_object_get(report, "activity");
	int64_t peak = 0;

	for (size_t i = 0; i < json_array_size(bars); i++)
		if (bar_total(json_array_get(bars, i)) > peak)
			peak = bar_total(json_array_get(bars, i));
	buf_puts(out, "<h2>Activity</h2>\n");
	add_legend(out, bars);
	buf_printf(out,
	           "<p class=\"dim\">Each bar is %s; the tallest has %" PRId64 " records.</p>\n"
	           "<svg role=\"img\" aria-label=\"Records over time\" viewBox=\"0 0 %zu %.0f\" "
	           "preserveAspectRatio=\"none\">\n",
	           duration_format(json_get_int(report, "stepMs", 0)).text, peak,
	           json_array_size(bars) * BAR_WIDTH, PLOT_HEIGHT);
	for (size_t i = 0; i < json_array_size(bars); i++)
		add_bar(out, json_array_get(bars, i), i, peak);
	buf_puts(out, "</svg>\n<div class=\"axis dim\"><span>");
	add_time(out, json_array_get(bars, 0), "time");
	buf_puts(out, "</span><span>");
	add_time(out, report, "until");
	buf_puts(out, "</span></div>\n");
}

static void
add_subjects(struct buf *out, const json_t *subjects)
{
	buf_puts(out, "<h2>Records by subject</h2>\n<ul class=\"keys\">");
	for (size_t i = 0; i < json_array_size(subjects); i++) {
		const json_t *subject = json_array_get(subjects, i);

		add_member(out, "<li><b>", subject, "subject", "</b> ");
		buf_printf(out, "%" PRId64 "</li>\n", json_get_int(subject, "count", 0));
	}
	buf_puts(out,
	         json_array_size(subjects) ? "</ul>\n" : "<li class=\"dim\">None.</li></ul>\n");
}

static void
add_diff(struct buf *out, struct slice rest)
{
	struct slice line;

	buf_puts(out, "<pre>");
	while (rest.len > 0 && slice_split(&rest, '\n', &line)) {
		const char *tag = "span";

		if (slice_starts(line, "+") || slice_starts(line, "-"))
			tag = line.ptr[0] == '+' ? "ins" : "del";
		buf_printf(out, "<%s>", tag);
		add_text(out, line, true);
		buf_printf(out, "</%s>", tag);
	}
	buf_puts(out, "</pre>");
}

static void
add_event(struct buf *out, const json_t *event)
{
	int64_t seq = json_get_int(event, "seq", 0);

	buf_printf(out, "<li id=\"r%" PRId64 "\"><div class=\"meta\">", seq);
	add_time(out, event, "time");
	buf_printf(out, " <a href=\"#r%" PRId64 "\">#%" PRId64 "</a></div><div>", seq, seq);
	add_member(out, "<b>", event, "subject", "</b> ");
	add_member(out, "<span class=\"dim\">", event, "kind", "</span> ");
	add_member(out, "<b class=\"", event, "decision", "\">");
	add_member(out, "", event, "decision", "</b> ");
	add_member(out, "<bdi>", event, "text", "</bdi>");
	add_member(out, " <span class=\"meta\">token ", event, "token", "</span>");
	if (json_object_get(event, "diff"))
		add_diff(out, json_slice(json_object_get(event, "diff")));
	if (json_object_get(event, "diffOmitted"))
		buf_printf(out,
		           "<p class=\"dim\">There is no room here for its diff; see "
		           "<code>gatelatch audit show %" PRId64 "</code>.</p>",
		           seq);
	buf_puts(out, "</div></li>\n");
}

static void
add_section(struct buf *out, const json_t *section)
{
	const json_t *events = json_object_get(section, "events");
	int64_t omitted = json_get_int(section, "omitted", 0);

	add_member(out, "<h2>", section, "title", "</h2>\n");
	if (omitted > 0)
		buf_printf(out,
		           "<p><b>%" PRId64 " earlier ones are left out.</b> Report on a period "
		           "that ends sooner to see them.</p>\n",
		           omitted);
	buf_puts(out, "<ol>\n");
	for (size_t i = 0; i < json_array_size(events); i++)
		add_event(out, json_array_get(events, i));
	buf_puts(out, json_array_size(events) ? "</ol>\n" : "</ol><p class=\"dim\">None.</p>\n");
}

static void
add_heading(struct buf *out, const json_t *report)
{
	const json_t *filter = json_object_get(report, "filter");
	autobuf struct buf narrowed = { 0 };

	buf_puts(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	              "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	              "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
	              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
	add_member(out, "<title>Incident report: ", report, "gateway", "</title>\n<style>\n");
	buf_add(out, style());
	add_member(out, "</style>\n<h1>Incident report</h1>\n<p>Gateway <b>", report, "gateway",
	           "</b>, from ");
	add_time(out, report, "since");
	buf_puts(out, " to ");
	add_time(out, report, "until");
	buf_printf(out, " UTC: %" PRId64 " records. Allowed reads are counted, not listed.</p>\n",
	           json_get_int(report, "total", 0));
	if (json_object_size(filter) == 0)
		return;
	json_append(&narrowed, filter);
	buf_puts(out, "<p>Only records that match <code>");
	add_text(out, buf_slice(&narrowed), false);
	buf_puts(out, "</code>.</p>\n");
}

static void
add_missing(struct buf *out, const json_t *archive)
{
	buf_printf(out, "<p><b>This lacks records %" PRId64 " to %" PRId64 "</b>, from ",
	           json_get_int(archive, "first", 0), json_get_int(archive, "last", 0));
	add_time(out, archive, "since");
	buf_puts(out, " to ");
	add_time(out, archive, "until");
	add_member(out, ": the archive <code>", archive, "file", "</code> was moved away.</p>\n");
}

void
page_write(struct buf *out, const json_t *report)
{
	const json_t *sections = json_object_get(report, "sections");
	const json_t *missing = json_object_get(report, "missing");

	add_heading(out, report);
	for (size_t i = 0; i < json_array_size(missing); i++)
		add_missing(out, json_array_get(missing, i));
	add_plot(out, report);
	add_subjects(out, json_object_get(report, "subjects"));
	for (size_t i = 0; i < json_array_size(sections); i++)
		add_section(out, json_array_get(sections, i));
	buf_puts(out,
	         "<h2>Checkpoint</h2>\n<p>The log as it stood for this report. Save it to a file, "
	         "and <code>gatelatch audit verify --checkpoint FILE</code> shows whether the "
	         "log still holds these records.</p>\n");
	/* As one text: a browser copies no empty element, and would lose the empty line. */
	buf_puts(out, "<pre><code>");
	add_text(out, json_slice(json_object_get(report, "checkpoint")), true);
	buf_puts(out, "</code></pre>\n</html>\n");
}
