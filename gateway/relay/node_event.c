/* A node.event is judged as the method node.event.NAME, whose params are its payload. */
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/relay/client.h"

#define EVENT_PREFIX "node.event."
#define MAX_NAME 64

bool
node_event_unwrap(struct inbound *in, struct buf *room, struct error *err)
{
	static const char *const names[] = { "event", "payload", "payloadJSON", NULL };
	struct slice members[COUNT(names)];

	if (!scan_pick(in->params, names, members, err))
		return error_wrap(err, "the params of node.event");

	struct slice name = scan_plain(members[0]);
	bool quoted = scan_type(members[2]) > SCAN_NULL;

	if (name.len == 0 || name.len > MAX_NAME || (quoted && members[1].ptr))
		return error_set(err, "node.event needs `event`, a short string without escapes, "
		                      "and at most one of `payload` and `payloadJSON`");
	buf_printf(room, EVENT_PREFIX "%.*s", SLICE_ARG(name));

	size_t split = room->len;

	if (quoted &&
	    !(scan_string(members[2], room) ? scan_check(slice_skip(buf_slice(room), split), err)
	                                    : error_set(err, "it is not a string")))
		return error_wrap(err, "the payloadJSON of node.event");
	in->method = slice_head(buf_slice(room), split);
	in->params = quoted ? slice_trim(slice_skip(buf_slice(room), split)) : members[1];
	in->unwrapped = true;
	return true;
}

bool
node_event_wrap(const struct request *request, struct buf *params)
{
	if (!slice_starts(request->method, EVENT_PREFIX))
		return false;
	buf_putc(params, '{');
	emit_slice(params, "event", slice_skip(request->method, strlen(EVENT_PREFIX)));
	emit_raw(params, "payload", request->params);
	buf_putc(params, '}');
	return true;
}
