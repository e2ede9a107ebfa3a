#include "egress/proxy/http_message.h"

#include <ctype.h>

#include "base/net/http_syntax.h"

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
http_message_free(struct http_message *message)
{
	buf_wipe(&message->out);
	masker_wipe(&message->secrets);
	mask_stream_wipe(&message->body);
}

static void
add_body(struct http_message *message, struct slice bytes)
{
	bool as_chunk = message->chunked && bytes.len > 0;

	if (as_chunk)
		buf_printf(&message->out, "%zx\r\n", bytes.len);
	buf_add(&message->out, bytes);
	if (as_chunk)
		buf_puts(&message->out, "\r\n");
}

static int
on_body(http_parser *parser, const char *bytes, size_t len)
{
	struct http_message *message = parser->data;

	add_body(message,
	         mask_stream_pass(&message->body, &message->secrets, slice_at(bytes, len), false));
	return 0;
}

static int
on_head(http_parser *parser)
{
	struct http_message *message = parser->data;
	unsigned status = parser->type == HTTP_RESPONSE ? parser->status_code : 200;
	bool bodyless = message->bodyless || status < 200 || status == 204 || status == 304;

	message->chunked = !bodyless && (parser->flags & F_CHUNKED);
	return bodyless;
}

static int
on_complete(http_parser *parser)
{
	struct http_message *message = parser->data;

	add_body(message, mask_stream_pass(&message->body, &message->secrets, NO_SLICE, true));
	if (message->chunked)
		buf_puts(&message->out, "0\r\n\r\n");
	message->complete = true;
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
http_message_begin(struct http_message *message, enum http_parser_type type, struct slice head)
{
	http_parser *parser = &message->parser;
	struct slice coding = http_head_get(head, "transfer-encoding");
	const char *fault = http_head_fault(head);

	if (fault)
		return fault;
	if (!has_clean_lines(head))
		return "a control character, or a line that does not end with CRLF";
	if (coding.ptr && !slice_is_nocase(coding, "chunked"))
		return "a Transfer-Encoding other than chunked";
	http_parser_init(parser, type);
	parser->data = message;
	message->complete = false;
	http_parser_execute(parser, &callbacks, head.ptr, head.len);
	if (!message->complete && parser->http_errno != HPE_OK)
		return http_errno_description(HTTP_PARSER_ERRNO(parser));
	if (parser->http_major != 1 || (coding.ptr && parser->http_minor == 0))
		return "a version other than HTTP/1.1, or chunks in HTTP/1.0";
	return coding.ptr && !(parser->flags & F_CHUNKED) ? "a malformed Transfer-Encoding" : NULL;
}

bool
http_message_feed(struct http_message *message, struct buf *in)
{
	size_t offered = in->len;

	buf_consume(in, http_parser_execute(&message->parser, &callbacks, in->data, offered) *
	                    !!offered);
	return message->complete || (offered > 0 && message->parser.http_errno == HPE_OK);
}

bool
http_message_is_framed(const struct http_message *message)
{
	return message->complete || (message->parser.flags & (F_CHUNKED | F_CONTENTLENGTH));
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
http_message_copy_headers(struct http_message *message, struct slice head,
                          const char *const *except)
{
	struct slice line, name;

	slice_split(&head, '\n', &line);
	while (slice_split(&head, '\n', &line) && slice_split(&line, ':', &name) && line.ptr)
		if (!is_among(name, of_one_hop) && !is_among(name, except))
			buf_printf(&message->out, "%.*s: %.*s\r\n", SLICE_ARG(name),
			           SLICE_ARG(slice_trim(line)));
}
