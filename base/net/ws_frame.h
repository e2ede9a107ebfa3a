/* WebSocket frames (RFC 6455), without extensions. */
#pragma once

#include "base/buf.h"

#define FRAME_HEAD_MAX 14

enum opcode {
	OPCODE_MORE = 0,
	OPCODE_TEXT = 1,
	OPCODE_BINARY = 2,
	OPCODE_CLOSE = 8,
	OPCODE_PING = 9,
	OPCODE_PONG = 10,
};

enum close_code {
	CLOSE_NORMAL = 1000,
	CLOSE_PROTOCOL = 1002,
	CLOSE_UNSUPPORTED = 1003,
	CLOSE_NO_CODE = 1005,
	CLOSE_LOST = 1006,
	CLOSE_BAD_DATA = 1007,
	CLOSE_POLICY = 1008,
	CLOSE_TOO_BIG = 1009,
	CLOSE_RESTART = 1012,
	CLOSE_TRY_LATER = 1013,
};

struct frame {
	enum opcode opcode;
	bool last, masked;
	unsigned char mask[4];
	size_t head_len;
	uint64_t len;
	const char *fault; /* static; what breaks the protocol, or NULL */
};

/* Reads the head that starts data. False if it is not all there. */
bool frame_parse(struct slice data, struct frame *frame);
void frame_unmask(const struct frame *frame, char *payload);

/*
 * Writes the head of a whole message, and returns its length. A client's mask is zero: masking
 * keeps a browser's scripts from confusing caches, and there are none on the way to the gateway.
 */
size_t frame_head(char out[FRAME_HEAD_MAX], enum opcode opcode, size_t len, bool masked);

/* Appends the Sec-WebSocket-Accept for a Sec-WebSocket-Key. */
void frame_accept_key(struct buf *out, struct slice key);
