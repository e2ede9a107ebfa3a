#include "base/net/ws_frame.h"

#include "base/crypto.h"
#include "base/encode.h"

enum {
	BIT_LAST = 0x80,
	BITS_RESERVED = 0x70,
	BIT_MASKED = 0x80
};
enum {
	LEN_SHORT_MAX = 125,
	LEN_16 = 126,
	LEN_64 = 127
};

static const char *
fault_of(const struct frame *frame, unsigned char first)
{
	if (first & BITS_RESERVED)
		return "a frame uses an extension that was not agreed";
	if (frame->opcode > OPCODE_PONG || (frame->opcode & 7) > OPCODE_BINARY)
		return "a frame has an unknown opcode";
	if (frame->opcode >= OPCODE_CLOSE && (!frame->last || frame->len > LEN_SHORT_MAX))
		return "a control frame is long or in pieces";
	return NULL;
}

bool
frame_parse(struct slice data, struct frame *frame)
{
	const unsigned char *head = (const unsigned char *)data.ptr;

	if (data.len < 2)
		return false;
	*frame = (struct frame){
		.opcode = head[0] & 0x0f,
		.last = head[0] & BIT_LAST,
		.masked = head[1] & BIT_MASKED,
		.len = head[1] & 0x7f,
	};
	size_t extra = frame->len == LEN_64 ? 8 : frame->len == LEN_16 ? 2 : 0;
	frame->head_len = 2 + extra + (frame->masked ? sizeof(frame->mask) : 0);
	if (data.len < frame->head_len)
		return false;
	for (size_t i = 0; i < extra; i++)
		frame->len = (i ? frame->len << 8 : 0) | head[2 + i];
	if (frame->masked)
		memcpy(frame->mask, &head[2 + extra], sizeof(frame->mask));
	frame->fault = fault_of(frame, head[0]);
	return true;
}

void
frame_unmask(const struct frame *frame, char *payload)
{
	typedef uint32_t block __attribute__((vector_size(16), aligned(1)));
	const size_t len = frame->len;
	size_t at = 0;
	uint32_t mask;

	memcpy(&mask, frame->mask, sizeof(mask));
	for (; len - at >= sizeof(block); at += sizeof(block))
		*(block *)&payload[at] ^= mask;
	for (; at < len; at++)
		payload[at] = (char)(payload[at] ^ frame->mask[at % 4]);
}

size_t
frame_head(char out[FRAME_HEAD_MAX], enum opcode opcode, size_t len, bool masked)
{
	size_t extra = len > UINT16_MAX ? 8 : len > LEN_SHORT_MAX ? 2 : 0;

	memset(out, 0, FRAME_HEAD_MAX);
	out[0] = (char)(BIT_LAST | opcode);
	out[1] = (char)((masked ? BIT_MASKED : 0) | (extra == 8 ? LEN_64 : extra ? LEN_16 : len));
	for (size_t i = 0; i < extra; i++)
		out[2 + i] = (char)((uint64_t)len >> 8 * (extra - 1 - i));
	return 2 + extra + (masked ? 4 : 0);
}

void
frame_accept_key(struct buf *out, struct slice key)
{
	autobuf struct buf text = { 0 };
	unsigned char digest[SHA1_SIZE];

	buf_add(&text, key);
	buf_puts(&text, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
	sha1(buf_slice(&text), digest);
	base64_encode(out, slice_at(digest, sizeof(digest)));
}
