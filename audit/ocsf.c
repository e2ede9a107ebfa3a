#include "audit/ocsf.h"

#include <arpa/inet.h>

#include "audit/record.h"
#include "audit/story.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/text.h"

#define SCHEMA_VERSION "1.5.0"
#define MAX_MESSAGE 400
#define OTHER 99

/* A class's category is its thousands. */
enum class {
	BASE_EVENT = 0,
	PROCESS_ACTIVITY = 1007,
	DETECTION_FINDING = 2004,
	AUTHENTICATION = 3002,
	ENTITY_MANAGEMENT = 3004,
	NETWORK_ACTIVITY = 4001,
	APPLICATION_LIFECYCLE = 6002,
	API_ACTIVITY = 6003,
};

/* The first row that fits counts. Lists are separated by spaces, and NULL fits anything. */
static const struct mapping {
	const char *kinds;
	const char *steps; /* see step_of */
	enum class class;
	int activity;
	const char *name; /* of the activity, unless it is OTHER */
} mappings[] = {
	{ "connect refusal console", "connect stranger signed-in", AUTHENTICATION, 1, "Logon" },
	{ "disconnect console", "disconnect signed-out", AUTHENTICATION, 2, "Logoff" },
	{ "call outcome tool refusal", "add create", API_ACTIVITY, 1, "Create" },
	{ "call outcome tool refusal", "read", API_ACTIVITY, 2, "Read" },
	{ "call outcome tool refusal", "set update patch apply write edit", API_ACTIVITY, 3,
	  "Update" },
	{ "call outcome tool refusal", "remove delete", API_ACTIVITY, 4, "Delete" },
	{ "call outcome tool refusal", NULL, API_ACTIVITY, OTHER },
	{ "token approval grant approver", "minted derived enrolled held made added",
	  ENTITY_MANAGEMENT, 1, "Create" },
	{ "token grant approver", "revoked expired removed", ENTITY_MANAGEMENT, 4, "Delete" },
	{ "token approval version policy credentials", NULL, ENTITY_MANAGEMENT, 3, "Update" },
	{ "lockdown", "started", ENTITY_MANAGEMENT, 10, "Activate" },
	{ "lockdown", "lifted", ENTITY_MANAGEMENT, 11, "Deactivate" },
	{ "drift", "found", DETECTION_FINDING, 1, "Create" },
	{ "drift", "accepted cleared", DETECTION_FINDING, 3, "Close" },
	{ "drift", NULL, DETECTION_FINDING, 2, "Update" },
	{ "jail", "launch", PROCESS_ACTIVITY, 1, "Launch" },
	{ "jail", "exit", PROCESS_ACTIVITY, 2, "Terminate" },
	{ "jail", NULL, PROCESS_ACTIVITY, OTHER },
	{ "egress", "connect", NETWORK_ACTIVITY, 1, "Open" },
	{ "egress", "close", NETWORK_ACTIVITY, 2, "Close" },
	{ "egress", "failure", NETWORK_ACTIVITY, 4, "Fail" },
	{ "egress", "refusal flood", NETWORK_ACTIVITY, 5, "Refuse" },
	{ "egress", NULL, NETWORK_ACTIVITY, 6, "Traffic" },
	{ "daemon", "started", APPLICATION_LIFECYCLE, 3, "Start" },
	{ "daemon", "stopped", APPLICATION_LIFECYCLE, 4, "Stop" },
	{ NULL, NULL, BASE_EVENT, OTHER },
};

/* The first of these members that is a string, as JSON. */
static struct slice
string_of(struct slice record, const char *members)
{
	struct slice name;
	char key[16];

	for (struct slice rest = slice_of(members); slice_split(&rest, ' ', &name);) {
		struct slice value =
		    slice_copy(name, key, sizeof(key)) ? scan_get(record, key) : NO_SLICE;

		if (scan_type(value) == SCAN_STRING)
			return value;
	}
	return NO_SLICE;
}

static struct slice
word_of(struct slice record, const char *members)
{
	return scan_plain(string_of(record, members));
}

static void
copy(struct buf *out, const char *key, struct slice record, const char *members)
{
	emit_raw(out, key, string_of(record, members));
}

static void
copy_number(struct buf *out, const char *key, struct slice record, const char *member)
{
	int64_t number;

	if (scan_int(scan_get(record, member), &number))
		emit_int(out, key, number);
}

static void
open_object(struct buf *out, const char *key)
{
	emit_key(out, key);
	buf_putc(out, '{');
}

/* What the record does, in a word: its event, or for a call the end of its method. */
static struct slice
step_of(struct slice record, struct slice kind)
{
	struct slice effect = word_of(record, "effect");
	struct slice rest = word_of(record, "method");
	struct slice last = SLICE("");

	if (!text_is_among(kind, "call outcome tool refusal"))
		return word_of(record, "event kind");
	if (slice_is(kind, "refusal") && !string_of(record, "method subject").ptr)
		return SLICE("stranger");
	if (slice_is(effect, "status") || slice_ends(effect, "-read"))
		return SLICE("read");
	while (slice_split(&rest, '.', &last))
		continue;
	return last;
}

static const struct mapping *
mapping_of(struct slice record)
{
	struct slice kind = word_of(record, "kind");
	struct slice step = step_of(record, kind);
	const struct mapping *row = mappings;

	while ((row->kinds && !text_is_among(kind, row->kinds)) ||
	       (row->steps && !text_is_among(step, row->steps)))
		row++;
	return row;
}

static void
add_product(struct buf *out, const char *key)
{
	emit_raw(out, key, SLICE("{\"name\":\"gatelatch\",\"vendor_name\":\"gatelatch\"}"));
}

static void
add_metadata(struct buf *out, struct slice record)
{
	static const char *const parts[] = { "seq", "part" };
	autobuf struct buf text = { 0 };

	open_object(out, "metadata");
	emit_str(out, "version", SCHEMA_VERSION);
	add_product(out, "product");
	emit_raw(out, "profiles", SLICE("[\"host\",\"security_control\"]"));
	copy(out, "log_name", record, "kind");
	copy(out, "event_code", record, "event");
	copy(out, "correlation_uid", record, "approval run jail");
	copy_number(out, "sequence", record, "seq");
	scan_string(scan_get(record, "gateway"), &text);
	for (size_t i = 0; i < COUNT(parts) && scan_get(record, parts[i]).ptr; i++)
		buf_printf(&text, ":%.*s", SLICE_ARG(scan_get(record, parts[i])));
	emit_slice(out, "uid", scan_get(record, "seq").ptr ? buf_slice(&text) : NO_SLICE);
	buf_putc(out, '}');
}

static void
add_user(struct buf *out, struct slice name)
{
	open_object(out, "user");
	emit_raw(out, "name", name.ptr ? name : SLICE("\"unknown\""));
	buf_putc(out, '}');
}

/* In a record about a token or a request, the subject is its owner, and may not be who acted. */
static void
add_actor(struct buf *out, struct slice record, enum class class)
{
	struct slice name = string_of(record, class == ENTITY_MANAGEMENT ? "user approver subject"
	                                                                 : "subject user");

	if (!name.ptr && class != API_ACTIVITY && class != PROCESS_ACTIVITY)
		return;
	open_object(out, "actor");
	add_user(out, name);
	if (class != ENTITY_MANAGEMENT && string_of(record, "conn session token").ptr) {
		open_object(out, "session");
		copy(out, "uid", record, "conn session");
		copy(out, "credential_uid", record, "token");
		buf_putc(out, '}');
	}
	buf_putc(out, '}');
}

static bool
add_ip(struct buf *out, struct slice host)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr unused;
	bool valid = slice_copy(host, text, sizeof(text)) &&
	             inet_pton(strchr(text, ':') ? AF_INET6 : AF_INET, text, &unused) == 1;

	emit_slice(out, "ip", valid ? host : NO_SLICE);
	return valid;
}

/* What has no address is on this host: the gateway, a jail, or a user of the control socket. */
static void
add_source(struct buf *out, struct slice record)
{
	struct slice peer = word_of(record, "peer");
	const char *colon = peer.ptr ? memrchr(peer.ptr, ':', peer.len) : NULL;
	struct slice service = string_of(record, "peer program");
	uint64_t port;

	open_object(out, "src_endpoint");
	if (!add_ip(out, peer_host(peer)))
		emit_raw(out, "svc_name", service.ptr ? service : SLICE("\"local\""));
	else if (colon && peer_host(peer).len < peer.len &&
	         slice_to_u64(slice_skip(peer, (size_t)(colon + 1 - peer.ptr)), &port))
		emit_int(out, "port", (int64_t)port);
	buf_putc(out, '}');
}

static void
add_destination(struct buf *out, struct slice record)
{
	if (string_of(record, "host").ptr) {
		open_object(out, "dst_endpoint");
		if (!add_ip(out, peer_host(word_of(record, "host")))) {
			copy(out, "hostname", record, "host");
			add_ip(out, peer_host(word_of(record, "address")));
		}
		copy_number(out, "port", record, "port");
		buf_putc(out, '}');
	}
	if (scan_get(record, "sent").ptr) {
		open_object(out, "traffic");
		copy_number(out, "bytes_out", record, "sent");
		copy_number(out, "bytes_in", record, "received");
		buf_putc(out, '}');
	}
}

static void
add_resources(struct buf *out, struct slice record)
{
	if (!string_of(record, "resource").ptr)
		return;
	emit_key(out, "resources");
	buf_puts(out, "[{");
	copy(out, "name", record, "resource");
	buf_puts(out, "}]");
}

static void
add_process(struct buf *out, struct slice record)
{
	autobuf struct buf line = { 0 };
	struct slice word;

	for (struct slice words = scan_get(record, "command"); scan_item(&words, &word);) {
		buf_puts(&line, line.len ? " " : "");
		scan_string(word, &line);
	}
	open_object(out, "process");
	copy(out, "uid", record, "jail kind");
	emit_slice(out, "cmd_line", line.len ? buf_slice(&line) : NO_SLICE);
	buf_putc(out, '}');
	copy_number(out, "exit_code", record, "status");
}

static void
add_entity(struct buf *out, struct slice record)
{
	struct slice kind = word_of(record, "kind");

	open_object(out, "entity");
	copy(out, "type", record, "kind");
	copy(out, "name", record, "resource file subject kind");
	/* Each of these has its id in a member of its own name. */
	if (text_is_among(kind, "token approval grant")) {
		autofree char *member = slice_dup(kind);

		copy(out, "uid", record, member);
	}
	buf_putc(out, '}');
}

static void
add_class_members(struct buf *out, struct slice record, enum class class)
{
	switch (class) {
	case API_ACTIVITY:
		open_object(out, "api");
		copy(out, "operation", record, "method kind");
		buf_putc(out, '}');
		add_source(out, record);
		add_resources(out, record);
		break;
	case AUTHENTICATION:
		add_user(out, string_of(record, "subject user"));
		emit_raw(out, "service", SLICE("{\"name\":\"gatelatch\"}"));
		add_source(out, record);
		break;
	case ENTITY_MANAGEMENT:
		add_entity(out, record);
		break;
	case DETECTION_FINDING:
		open_object(out, "finding_info");
		copy(out, "uid", record, "resource kind");
		emit_str(out, "title", "A change that nobody approved");
		buf_putc(out, '}');
		add_resources(out, record);
		break;
	case PROCESS_ACTIVITY:
		add_process(out, record);
		break;
	case NETWORK_ACTIVITY:
		add_source(out, record);
		add_destination(out, record);
		break;
	case APPLICATION_LIFECYCLE:
		add_product(out, "app");
		break;
	case BASE_EVENT:
		break;
	}
}

/* A finding's status is its reader's to set. */
static void
add_result(struct buf *out, struct slice record, enum class class)
{
	struct slice decision = word_of(record, "decision");
	struct slice outcome = word_of(record, "outcome");
	bool denied = slice_is(decision, "deny");
	bool failed = denied || text_is_among(word_of(record, "event"), "failure refused") ||
	              text_is_among(outcome, "failed not_sent denied expired cancelled stale lost");
	bool open = slice_is(decision, "hold") || text_is_among(outcome, "pending running unknown");

	if (slice_is(decision, "hold")) {
		emit_int(out, "disposition_id", 14);
		emit_str(out, "disposition", "Delayed");
	} else if (decision.ptr) {
		emit_int(out, "action_id", denied ? 2 : 1);
		emit_str(out, "action", denied ? "Denied" : "Allowed");
		emit_int(out, "disposition_id", denied ? 2 : 1);
		emit_str(out, "disposition", denied ? "Blocked" : "Allowed");
	}
	if (class == DETECTION_FINDING || class == BASE_EVENT)
		return;
	emit_int(out, "status_id", failed ? 2 : open ? 0 : 1);
	emit_str(out, "status", failed ? "Failure" : open ? "Unknown" : "Success");
	copy(out, "status_code", record, "outcome");
	copy(out, "status_detail", record, "reason");
}

static void
add_summary(struct buf *out, struct slice record)
{
	static const char *const severities[] = {
		[CONCERN_NONE] = "Informational",
		[CONCERN_HELD] = "Low",
		[CONCERN_TROUBLE] = "Medium",
	};
	autobuf struct buf story = { 0 };
	autobuf struct buf shown = { 0 };
	struct record read;

	record_read(record, &read);
	emit_int(out, "severity_id", 1 + (int)record_concern(&read));
	emit_str(out, "severity", severities[record_concern(&read)]);
	story_text(&story, record);
	text_show(&shown, buf_slice(&story));
	text_clip(&shown, MAX_MESSAGE, "...");
	emit_slice(out, "message", shown.len ? buf_slice(&shown) : NO_SLICE);
}

void
ocsf_event(struct buf *out, struct slice record)
{
	const struct mapping *row = mapping_of(record);
	int64_t time;

	buf_putc(out, '{');
	emit_int(out, "time", clock_parse(word_of(record, "time"), &time) ? time : 0);
	emit_int(out, "category_uid", row->class / 1000);
	emit_int(out, "class_uid", row->class);
	emit_int(out, "type_uid", row->class * 100 + row->activity);
	emit_int(out, "activity_id", row->activity);
	if (row->name)
		emit_str(out, "activity_name", row->name);
	else
		copy(out, "activity_name", record, "method event kind");
	add_summary(out, record);
	add_result(out, record, row->class);
	add_metadata(out, record);
	open_object(out, "device");
	emit_int(out, "type_id", 0);
	copy(out, "uid", record, "gateway");
	buf_putc(out, '}');
	add_actor(out, record, row->class);
	add_class_members(out, record, row->class);
	emit_raw(out, "unmapped", record);
	buf_putc(out, '}');
}
