#include "notify/syslog_message.h"

#include <sys/param.h>

#include "audit/ocsf.h"
#include "audit/record.h"
#include "base/emit.h"
#include "base/scan.h"

#define FACILITY_LOG_AUDIT 13
/* No member that is longer goes into a long record's outline. */
#define MAX_OUTLINED 256
/* As wide as any number of parts. */
#define MANY 999999

/* Replaces message. Unless it is OCSF, its text is the line itself, and so still a leaf. */
static void
format(struct buf *message, const struct syslog_config *config, struct slice line)
{
	static const int severities[] = {
		[CONCERN_NONE] = 6,    /* informational */
		[CONCERN_HELD] = 5,    /* notice */
		[CONCERN_TROUBLE] = 4, /* warning */
	};
	struct slice gateway = scan_plain(scan_get(line, "gateway"));
	struct record record;

	record_read(line, &record);

	struct slice kind = scan_plain(record.fields[FIELD_KIND]);

	buf_truncate(message, 0);
	buf_printf(message, "<%d>1 %.*s %.*s gatelatch - %.*s - ",
	           FACILITY_LOG_AUDIT * 8 + severities[record_concern(&record)],
	           SLICE_ARG(record.time), SLICE_ARG(gateway), SLICE_ARG(kind));
	if (config->ocsf)
		ocsf_event(message, line);
	else
		buf_add(message, line);
}

static void
add_frame(struct buf *out, const struct buf *message)
{
	buf_printf(out, "%zu ", message->len);
	buf_add(out, buf_slice(message));
}

/* JSON allows a tab between values, and rsyslog would write it as #011. */
static bool
has_tab(struct slice text)
{
	return memchr(text.ptr, '\t', text.len) != NULL;
}

/* The record's short members, so that a collector's rules see it without joining its parts. */
static void
format_outline(struct buf *message, const struct syslog_config *config, struct slice line,
               int64_t parts)
{
	autobuf struct buf outline = { 0 };
	struct slice key;
	struct slice value;

	for (size_t room = config->max_message; room > 0; room /= 2) {
		buf_truncate(&outline, 0);
		buf_putc(&outline, '{');
		for (struct slice rest = line; scan_member(&rest, &key, &value);)
			if (key.len + value.len <= MAX_OUTLINED && outline.len < room &&
			    !has_tab(value))
				buf_printf(&outline, "%s%.*s:%.*s", outline.len > 1 ? "," : "",
				           SLICE_ARG(key), SLICE_ARG(value));
		emit_int(&outline, "parts", parts);
		buf_putc(&outline, '}');
		format(message, config, buf_slice(&outline));
		if (message->len <= config->max_message)
			return;
	}
}

static void
format_part(struct buf *message, const struct syslog_config *config, struct slice line,
            int64_t part, int64_t parts, struct slice text)
{
	static const char *const copied[] = { "seq", "time", "gateway" };
	autobuf struct buf object = { 0 };

	buf_putc(&object, '{');
	for (size_t i = 0; i < COUNT(copied); i++)
		emit_raw(&object, copied[i], scan_get(line, copied[i]));
	emit_str(&object, "kind", "part");
	emit_int(&object, "part", part);
	emit_int(&object, "parts", parts);
	emit_slice(&object, "text", text);
	buf_putc(&object, '}');
	format(message, config, buf_slice(&object));
}

/* Takes the whole characters that fit in room once they are quoted. */
static struct slice
take_text(struct slice *rest, size_t room)
{
	size_t len = 0;

	for (size_t quoted = 0; len < rest->len; len++) {
		unsigned char byte = (unsigned char)rest->ptr[len];

		quoted += byte == '"' || byte == '\\' ? 2 : byte < ' ' ? sizeof("\\u0000") - 1 : 1;
		if (quoted > room)
			break;
	}
	for (int back = 0; back < 3 && len < rest->len && (rest->ptr[len] & 0xc0) == 0x80; back++)
		len--;

	struct slice text = slice_head(*rest, len);

	*rest = slice_skip(*rest, len);
	return text;
}

void
syslog_add_record(struct buf *out, const struct syslog_config *config, struct slice line)
{
	autobuf struct buf message = { 0 };

	if (line.len < config->max_message && !has_tab(line)) {
		format(&message, config, line);
		if (message.len <= config->max_message) {
			add_frame(out, &message);
			return;
		}
	}
	format_part(&message, config, line, MANY, MANY, SLICE(""));

	/* Only a damaged record could leave no room. */
	size_t room = config->max_message - MIN(message.len, config->max_message - MAX_OUTLINED);
	int64_t parts = 0;
	int64_t part = 0;

	for (struct slice rest = line; rest.len > 0; parts++)
		take_text(&rest, room);
	format_outline(&message, config, line, parts);
	add_frame(out, &message);
	for (struct slice rest = line; rest.len > 0;) {
		format_part(&message, config, line, ++part, parts, take_text(&rest, room));
		add_frame(out, &message);
	}
}
