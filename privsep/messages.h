/* The daemon's processes, and all that they may say to each other. messages.c has the table. */
#pragma once

#include "base/json.h"

enum process {
	PROCESS_SUPERVISOR,
	PROCESS_CORE,
	PROCESS_FRONT,
	PROCESS_CONSOLE,
	PROCESS_EGRESS,
	PROCESS_SENDER,
	PROCESS_QUERY,
	PROCESS_COUNT,
};

extern const char *const process_names[PROCESS_COUNT];

/* A process starts with its channel here, and a web server with its listening sockets after it. */
#define IPC_FD 3
#define MESSAGE_FDS 2

enum message_type {
	/* To the core. */
	MSG_READY,
	MSG_REQUEST,
	MSG_MALFORMED,
	MSG_DRAINED,
	MSG_GONE,
	MSG_CONNECT,
	MSG_ADMIT,
	MSG_LINK,
	MSG_DIAL,
	MSG_REFUSAL,
	MSG_HUNG_UP,
	MSG_CLOSED,
	MSG_SENT,
	MSG_HEARD,
	MSG_ITEMS,
	MSG_RESULT,

	/* From the core. */
	MSG_KEEP,
	MSG_START,
	MSG_KILL,
	MSG_SERVING,
	MSG_SETUP,
	MSG_CERTIFICATE,
	MSG_VOUCH,
	MSG_HEAD,
	MSG_BODY,
	MSG_ABORT,
	MSG_UPGRADE,
	MSG_JAIL,
	MSG_JAIL_ENDED,
	MSG_CONNECTION,
	MSG_ANSWER,
	MSG_CUT,
	MSG_POST,
	MSG_SETTLE,
	MSG_COUNT,
};

/*
 * One that is sent gives up its fields, which may be NULL, and its descriptors. One that is
 * received is valid during the callback, which takes a descriptor with take_fd.
 */
struct message {
	enum message_type type;
	json_t *fields;
	struct slice payload;
	int fds[MESSAGE_FDS];
	size_t fd_count;
};

/* On the wire, before the fields as JSON and the payload. */
struct message_head {
	uint32_t type, fd_count, fields_len, payload_len;
};

/* Whether that process may send such a message. Asked before any of it is stored. */
MUST_USE bool message_allowed(enum process sender, const struct message_head *head);
/* Whether fields are just those that the table lists for the type. */
MUST_USE bool message_fields_fit(enum message_type type, const json_t *fields);
