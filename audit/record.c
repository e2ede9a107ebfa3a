#include "audit/record.h"

#include <endian.h>

#include "base/plain.h"
#include "base/scan.h"

/*
 * Every record is read for the index, so this slows every relayed call; hence names compare as
 * numbers.
 */
union name {
	char text[sizeof(uint64_t) + 1];
	uint64_t packed;
};

static const union name time_name = { "time" };
static const union name names[FIELD_COUNT] = {
	[FIELD_KIND] = { "kind" },         [FIELD_SUBJECT] = { "subject" },
	[FIELD_TOKEN] = { "token" },       [FIELD_PARENT] = { "parent" },
	[FIELD_METHOD] = { "method" },     [FIELD_DECISION] = { "decision" },
	[FIELD_EFFECT] = { "effect" },     [FIELD_AGENT] = { "agent" },
	[FIELD_RESOURCE] = { "resource" }, [FIELD_APPROVAL] = { "approval" },
	[FIELD_PEER] = { "peer" },         [FIELD_RUN] = { "run" },
	[FIELD_USER] = { "user" },         [FIELD_APPROVER] = { "approver" },
	[FIELD_EVENT] = { "event" },
};

const char *
field_name(enum field field)
{
	return names[field].text;
}

static struct slice
unquoted(struct slice string)
{
	return string.len < 2 ? NO_SLICE : slice_at(&string.ptr[1], string.len - 2);
}

static struct slice *
place_of(struct record *record, struct slice name)
{
	uint64_t packed = 0;

	if (name.len > sizeof(packed))
		return NULL;
	for (size_t i = name.len; i-- > 0;)
		packed = packed << 8 | (unsigned char)name.ptr[i];
	packed = htole64(packed);
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (names[i].packed == packed)
			return &record->fields[i];
	return time_name.packed == packed ? &record->time : NULL;
}

/* The offset just past a string of plain ASCII that starts at an offset; 0 if none does. */
static inline size_t
plain_string(struct slice text, size_t at)
{
	if (at >= text.len || text.ptr[at] != '"')
		return 0;

	size_t end = (size_t)(plain_skip(&text.ptr[at + 1], &text.ptr[text.len]) - text.ptr);

	return end < text.len && text.ptr[end] == '"' ? end + 1 : 0;
}

/* scan_member, with a short cut for what most members are: ,"name":"text" */
static bool
next_member(struct slice *rest, struct slice *key, struct slice *value)
{
	size_t colon = plain_string(*rest, 1);
	size_t end = colon ? plain_string(*rest, colon + 1) : 0;

	if (!end || rest->ptr[0] != ',' || rest->ptr[colon] != ':')
		return scan_member(rest, key, value);
	*key = slice_at(&rest->ptr[1], colon - 1);
	*value = slice_at(&rest->ptr[colon + 1], end - colon - 1);
	*rest = slice_at(&rest->ptr[end], rest->len - end);
	return true;
}

void
record_read(struct slice line, struct record *record)
{
	struct slice key;
	struct slice value;

	*record = (struct record){ 0 };
	while (next_member(&line, &key, &value)) {
		if (value.len < 2 || value.ptr[0] != '"')
			continue;

		struct slice *place = place_of(record, unquoted(key));

		if (place && !place->ptr)
			*place = value;
	}
	record->time = unquoted(record->time);
}

enum concern
record_concern(const struct record *record)
{
	const struct slice *fields = record->fields;

	if (scan_string_is(fields[FIELD_DECISION], "deny") ||
	    scan_string_is(fields[FIELD_KIND], "drift") ||
	    (scan_string_is(fields[FIELD_KIND], "store") &&
	     !scan_string_is(fields[FIELD_EVENT], EVENT_ARCHIVED)))
		return CONCERN_TROUBLE;
	return scan_string_is(fields[FIELD_DECISION], "hold") ? CONCERN_HELD : CONCERN_NONE;
}

struct slice
peer_host(struct slice peer)
{
	struct slice rest = peer;
	struct slice host;
	uint64_t port;

	if (peer.len > 0 && peer.ptr[0] == '[') {
		rest = slice_skip(peer, 1);
		return slice_split(&rest, ']', &host) ? host : peer;
	}
	return slice_split(&rest, ':', &host) && slice_to_u64(rest, &port) ? host : peer;
}
