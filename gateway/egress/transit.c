#include "gateway/egress/transit.h"

#include <ctype.h>

#include "gateway/http/syntax.h"

static const char *const of_one_hop[] = {
	"connection",
	"proxy-connection",
	"proxy-authorization",
	"proxy-authenticate",
	"keep-alive",
	"te",
	"trailer",
	"upgrade",
	"http2-settings",
	"alt-svc",
	NULL,
};

void
transit_free(struct transit *transit)
{
	buf_wipe(&transit->out);
	buf_free(&transit->held);
}

void
transit_mask(const struct transit *transit, struct buf *text)
{
	struct slice secret = transit->secret;

	for (size_t at = 0; secret.len > 0 && at < text->len;) {
		char *found = memmem(&text->data[at], text->len - at, secret.ptr, secret.len);

		if (!found)
			return;
		memset(found, '*', secret.len);
		at = (size_t)(found - text->data) + secret.len;
	}
}

static void
add_body(struct transit *transit, struct slice bytes)
{
	bool as_chunk = transit->chunked && bytes.len > 0;

	if (as_chunk)
		buf_printf(&transit->out, "%zx\r\n", bytes.len);
	buf_add(&transit->out, bytes);
	if (as_chunk)
		buf_puts(&transit->out, "\r\n");
}

/*
 * How much of text's end could start a key of that length. It must not look at the key: a caller
 * whose words the server repeats would see where the stream pauses, and guess it letter by letter.
 * A key has no control character, so a stream of lines is never delayed.
 */
static size_t
unfinished(struct slice text, size_t key_len)
{
	size_t len = 0;

	while (len < text.len && len + 1 < key_len &&
	       !iscntrl((unsigned char)text.ptr[text.len - len - 1]))
		len++;
	return len;
}

static int
on_body(http_parser *parser, const char *bytes, size_t len)
{
	struct transit *transit = parser->data;
	struct buf *held = &transit->held;

	if (transit->secret.len == 0) {
		add_body(transit, slice_at(bytes, len));
		return 0;
	}
	buf_add(held, slice_at(bytes, len));
	transit_mask(transit, held);
	len = held->len - unfinished(buf_slice(held), transit->secret.len);
	add_body(transit, slice_head(buf_slice(held), len));
	buf_consume(held, len);
	return 0;
}

static int
on_head(http_parser *parser)
{
	struct transit *transit = parser->data;
	unsigned status = parser->type == HTTP_RESPONSE ? parser->status_code : 200;
	bool bodyless = transit->bodyless || status < 200 || status == 204 || status == 304;

	transit->chunked = !bodyless && (parser->flags & F_CHUNKED);
	return bodyless;
}

static int
on_complete(http_parser *parser)
{
	struct transit *transit = parser->data;

	add_body(transit, buf_slice(&transit->held));
	if (transit->chunked)
		buf_puts(&transit->out, "0\r\n\r\n");
	transit->complete = true;
	http_parser_pause(parser, 1);
	return 0;
}

static const http_parser_settings callbacks = {
	.on_headers_complete = on_head,
	.on_body = on_body,
	.on_message_complete = on_complete,
};

static bool
has_clean_lines(struct slice head)
{
	for (struct slice line; slice_split(&head, '\n', &line) && head.ptr;)
		if (!slice_ends(line, "\r") || !http_value_ok(slice_head(line, line.len - 1)))
			return false;
	return true;
}

const char *
transit_begin(struct transit *transit, enum http_parser_type type, struct slice head)
{
	http_parser *parser = &transit->parser;
	struct slice coding = http_head_get(head, "transfer-encoding");
	const char *fault = http_head_fault(head);

	if (fault)
		return fault;
	if (!has_clean_lines(head))
		return "a control character, or a line that does not end with CRLF";
	if (coding.ptr && !slice_is_nocase(coding, "chunked"))
		return "a Transfer-Encoding other than chunked";
	http_parser_init(parser, type);
	parser->data = transit;
	transit->complete = false;
	http_parser_execute(parser, &callbacks, head.ptr, head.len);
	if (!transit->complete && parser->http_errno != HPE_OK)
		return http_errno_description(HTTP_PARSER_ERRNO(parser));
	if (parser->http_major != 1 || (coding.ptr && parser->http_minor == 0))
		return "a version other than HTTP/1.1, or chunks in HTTP/1.0";
	return coding.ptr && !(parser->flags & F_CHUNKED) ? "a malformed Transfer-Encoding" : NULL;
}

bool
transit_feed(struct transit *transit, struct buf *in)
{
	size_t offered = in->len;

	buf_consume(in, http_parser_execute(&transit->parser, &callbacks, in->data, offered) *
	                    !!offered);
	return transit->complete || (offered > 0 && transit->parser.http_errno == HPE_OK);
}

bool
transit_is_framed(const struct transit *transit)
{
	return transit->complete || (transit->parser.flags & (F_CHUNKED | F_CONTENTLENGTH));
}

/* A server that makes variables of headers reads X_A and X.A as X-A. */
static bool
reads_as(struct slice name, const char *known)
{
	if (name.len != strlen(known))
		return false;
	for (size_t i = 0; i < name.len; i++) {
		int a = (unsigned char)name.ptr[i], b = (unsigned char)known[i];

		if ((isalnum(a) || isalnum(b)) && tolower(a) != tolower(b))
			return false;
	}
	return true;
}

static bool
is_among(struct slice name, const char *const *names)
{
	for (size_t i = 0; names[i]; i++)
		if (reads_as(name, names[i]))
			return true;
	return false;
}

void
transit_copy_headers(struct transit *transit, struct slice head, const char *const *except)
{
	struct slice line, name;

	slice_split(&head, '\n', &line);
	while (slice_split(&head, '\n', &line) && slice_split(&line, ':', &name) && line.ptr)
		if (!is_among(name, of_one_hop) && !is_among(name, except))
			buf_printf(&transit->out, "%.*s: %.*s\r\n", SLICE_ARG(name),
			           SLICE_ARG(slice_trim(line)));
}
