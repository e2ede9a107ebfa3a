#include "audit/record.h"

#include "base/scan.h"

static const struct slice names[FIELD_COUNT] = {
#define NAME(literal)                        \
	{                                    \
		literal, sizeof(literal) - 1 \
	}
	[FIELD_KIND] = NAME("kind"),         [FIELD_SUBJECT] = NAME("subject"),
	[FIELD_TOKEN] = NAME("token"),       [FIELD_PARENT] = NAME("parent"),
	[FIELD_METHOD] = NAME("method"),     [FIELD_DECISION] = NAME("decision"),
	[FIELD_EFFECT] = NAME("effect"),     [FIELD_AGENT] = NAME("agent"),
	[FIELD_RESOURCE] = NAME("resource"), [FIELD_APPROVAL] = NAME("approval"),
	[FIELD_PEER] = NAME("peer"),         [FIELD_RUN] = NAME("run"),
	[FIELD_USER] = NAME("user"),         [FIELD_APPROVER] = NAME("approver"),
	[FIELD_EVENT] = NAME("event"),
#undef NAME
};

const char *
field_name(enum field field)
{
	return names[field].ptr;
}

static struct slice
unquoted(struct slice string)
{
	return string.len < 2 ? NO_SLICE : slice_at(&string.ptr[1], string.len - 2);
}

static struct slice *
place_of(struct record *record, struct slice name)
{
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (name.len > 0 && names[i].len == name.len && names[i].ptr[0] == name.ptr[0] &&
		    slice_eq(names[i], name))
			return &record->fields[i];
	return slice_eq(name, SLICE("time")) ? &record->time : NULL;
}

void
record_read(struct slice line, struct record *record)
{
	struct slice key;
	struct slice value;

	*record = (struct record){ 0 };
	while (scan_member(&line, &key, &value)) {
		struct slice *place = place_of(record, unquoted(key));

		if (place && !place->ptr && value.len >= 2 && value.ptr[0] == '"')
			*place = value;
	}
	record->time = unquoted(record->time);
}

struct slice
string_text(struct slice value, struct buf *scratch)
{
	struct slice plain = scan_plain(value);

	if (plain.ptr)
		return plain;
	buf_truncate(scratch, 0);
	return scan_string(value, scratch) ? buf_slice(scratch) : NO_SLICE;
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
