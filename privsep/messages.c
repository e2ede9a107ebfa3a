#include "privsep/messages.h"

#define FRONT (1U << PROCESS_FRONT)
#define CONSOLE (1U << PROCESS_CONSOLE)
#define EGRESS (1U << PROCESS_EGRESS)
#define SENDER (1U << PROCESS_SENDER)
#define QUERY (1U << PROCESS_QUERY)
#define WEB (FRONT | CONSOLE)

#define KIB ((uint32_t)1 << 10)
#define MIB ((uint32_t)1 << 20)
#define MAX_FIELDS (512 * KIB)
/* Such strings go into records. */
#define MAX_SHORT_STRING (4 * KIB)

const char *const process_names[PROCESS_COUNT] = {
	"supervisor", "core", "front", "console", "egress", "sender", "query",
};

/*
 * The core trusts no other process: each may send only what is listed for it here, and one that
 * sends anything else is killed. A field is name:type, with n for a number from 0, s for a short
 * string, l for a long one and b for a boolean. One whose type ends in ? may be absent.
 */
/* clang-format off */
static const struct {
	unsigned senders;
	const char *fields;
	uint32_t max_payload;
	uint32_t fd_count;
} allowed[MSG_COUNT] = {
	/* It has taken its setup or a new certificate, or says why not. */
	[MSG_READY]     = { WEB | EGRESS | SENDER, "reason:s? problem:s?" },

	/* A well-formed HTTP request. The payload is that many bytes of headers, then the body. */
	[MSG_REQUEST]   = { WEB, "id:n peer:s local:s method:s target:l headers:n", 3 * MIB },
	/* It answered a request with 400. */
	[MSG_MALFORMED] = { WEB, "peer:s problem:s" },
	/* That many bytes of an answer have gone out. */
	[MSG_DRAINED]   = { WEB, "id:n bytes:n" },
	/* The client has left or was sent away, perhaps for a fault. */
	[MSG_GONE]      = { WEB, "id:n problem:s?" },
	/* A WebSocket, with its first message of that length and then what followed it. */
	[MSG_CONNECT]   = { FRONT, "id:n length:n", 512 * KIB, 1 },

	/* May this connection of a jail open a tunnel, or request the path in the payload? */
	[MSG_ADMIT]     = { EGRESS, "id:n to:s method:s? tls:b listener:b plain:b link:l?",
	                    256 * KIB },
	/* A worker asks for a link to storage: NAME/KEY?method=METHOD. */
	[MSG_LINK]      = { EGRESS, "id:n target:l bearer:l" },
	/* The admitted host has this address, or none: connect to it, or to a company's proxy. */
	[MSG_DIAL]      = { EGRESS, "id:n address:s?" },
	/* It refused an attempt, or the server failed. */
	[MSG_REFUSAL]   = { EGRESS, "id:n status:n reason:s problem:s retryMs:n to:s? method:s? "
	                            "admitted:b", 256 * KIB },
	/* Its connection to a server has ended. */
	[MSG_HUNG_UP]   = { EGRESS, "id:n sent:n received:n" },
	/* The jail's connection has ended. */
	[MSG_CLOSED]    = { EGRESS, "id:n" },

	/* What came of the last POST or SETTLE; see notify/sender/telegram.h for the last two. */
	[MSG_SENT]      = { SENDER, "status:n? problem:s? pause:n? message:n?" },
	/* Someone wrote to the bot, or pressed one of its buttons. */
	[MSG_HEARD]     = { SENDER, "from:n direct:b message:n text:s press:s?" },

	/* Some of the lines that answer a query; then its result as JSON, or its failure. */
	[MSG_ITEMS]     = { QUERY, "", 64 * MIB },
	[MSG_RESULT]    = { QUERY, "reason:s? problem:s?", 64 * MIB },
};
/* clang-format on */

bool
message_allowed(enum process sender, const struct message_head *head)
{
	if (sender == PROCESS_CORE)
		return head->fd_count <= MESSAGE_FDS;
	return head->type < MSG_COUNT && (allowed[head->type].senders & 1U << sender) &&
	       head->fields_len <= MAX_FIELDS &&
	       head->payload_len <= allowed[head->type].max_payload &&
	       head->fd_count == allowed[head->type].fd_count;
}

static bool
has_type(const json_t *value, char type)
{
	struct slice text = json_slice(value);

	if (type == 'n')
		return json_is_integer(value) && json_integer_value(value) >= 0;
	if (type == 's' || type == 'l')
		return text.ptr && strlen(text.ptr) == text.len &&
		       (type == 'l' || text.len <= MAX_SHORT_STRING);
	return json_is_boolean(value);
}

bool
message_fields_fit(enum message_type type, const json_t *fields)
{
	struct slice rest = slice_of(allowed[type].fields), field, name;
	size_t present = 0;

	while (slice_split(&rest, ' ', &field) && slice_split(&field, ':', &name) && field.len) {
		const json_t *value = json_object_getn(fields, name.ptr, name.len);

		if (value ? !has_type(value, field.ptr[0]) : !slice_ends(field, "?"))
			return false;
		present += value != NULL;
	}
	return json_is_object(fields) && json_object_size(fields) == present;
}
