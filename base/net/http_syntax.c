#include "base/net/http_syntax.h"

#include <ctype.h>

#define MAX_METHOD 32
#define MAX_TARGET ((size_t)64 << 10)

/* False at the empty line. */
static bool
next_line(struct slice *rest, struct slice *line)
{
	if (!slice_split(rest, '\n', line))
		return false;
	line->len -= slice_ends(*line, "\r");
	return line->len > 0;
}

const char *
http_head_fault(struct slice head)
{
	unsigned hosts = 0;
	unsigned lengths = 0;
	struct slice line, name;

	if (!next_line(&head, &line))
		return "an empty line before the request";
	if (!http_value_ok(line))
		return "a control character in the first line";
	while (next_line(&head, &line)) {
		if (!http_value_ok(line))
			return "a control character in a header";
		if (!slice_split(&line, ':', &name) || line.ptr == NULL || name.len == 0 ||
		    slice_trim(name).len != name.len)
			return "a folded or malformed header";
		hosts += slice_is_nocase(name, "host");
		lengths += slice_is_nocase(name, "content-length") ||
		           slice_is_nocase(name, "transfer-encoding");
	}
	if (lengths > 1)
		return "more than one Content-Length or Transfer-Encoding";
	return hosts > 1 ? "more than one Host" : NULL;
}

static bool
is_needed_escape(struct slice escape)
{
	char digits[3];

	if (!slice_copy(slice_head(slice_skip(escape, 1), 2), digits, sizeof(digits)) ||
	    !isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return false;
	int byte = (int)strtol(digits, NULL, 16);
	return byte >= ' ' && byte != 0x7f && !isalnum(byte) && !strchr("-._~/\\%", byte);
}

const char *
http_target_fault(struct slice target)
{
	struct slice path, segment;

	if (!slice_starts(target, "/"))
		return "a path that does not start with a slash";
	for (size_t i = 0; i < target.len; i++) {
		if (!isgraph((unsigned char)target.ptr[i]) || target.ptr[i] == '#')
			return "an unescaped character in the path";
	}
	slice_split(&target, '?', &path);
	for (size_t i = 0; i < path.len; i++) {
		if (path.ptr[i] == '\\' ||
		    (path.ptr[i] == '%' && !is_needed_escape(slice_skip(path, i))))
			return "a backslash or a needless escape in the path";
	}
	for (path = slice_skip(path, 1); slice_split(&path, '/', &segment);) {
		if (slice_is(segment, ".") || slice_is(segment, "..") ||
		    (segment.len == 0 && path.ptr))
			return "a path with //, . or ..";
	}
	return NULL;
}

const char *
http_start_fault(struct slice method, struct slice target)
{
	size_t len = 0;

	while (len < method.len && isgraph((unsigned char)method.ptr[len]))
		len++;
	if (len == 0 || len < method.len || len > MAX_METHOD)
		return "a method that is no short word";
	return target.len > MAX_TARGET ? "a path of over 64 KiB" : http_target_fault(target);
}

size_t
http_head_len(struct slice data)
{
	const char *end = data.len ? memmem(data.ptr, data.len, "\r\n\r\n", 4) : NULL;

	return end ? (size_t)(end - data.ptr) + 4 : 0;
}

int
http_head_status(struct slice head)
{
	struct slice code = slice_head(slice_skip(head, strlen("HTTP/1.1 ")), 3);
	uint64_t status;

	if (!slice_starts(head, "HTTP/1.") || !slice_to_u64(code, &status) || status < 100)
		return 0;
	return (int)status;
}

struct slice
http_head_get(struct slice head, const char *name)
{
	struct slice line, found;

	next_line(&head, &line);
	while (next_line(&head, &line)) {
		if (slice_split(&line, ':', &found) && slice_is_nocase(found, name))
			return slice_trim(line);
	}
	return NO_SLICE;
}

bool
http_value_ok(struct slice value)
{
	for (size_t i = 0; i < value.len; i++) {
		if (iscntrl((unsigned char)value.ptr[i]) && value.ptr[i] != '\t')
			return false;
	}
	return value.ptr != NULL;
}

const char *
http_status_text(int status)
{
	static const struct {
		int status;
		const char *text;
	} known[] = {
		{ 101, "Switching Protocols" }, { 200, "OK" },
		{ 204, "No Content" },          { 302, "Found" },
		{ 304, "Not Modified" },        { 400, "Bad Request" },
		{ 401, "Unauthorized" },        { 403, "Forbidden" },
		{ 404, "Not Found" },           { 405, "Method Not Allowed" },
		{ 429, "Too Many Requests" },   { 502, "Bad Gateway" },
		{ 503, "Service Unavailable" }, { 504, "Gateway Timeout" },
	};

	for (size_t i = 0; i < COUNT(known); i++) {
		if (known[i].status == status)
			return known[i].text;
	}
	return status < 400 ? "Done" : "Failed";
}
