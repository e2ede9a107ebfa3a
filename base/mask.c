#include "base/mask.h"

#include "base/alloc.h"
#include "base/emit.h"

#define STAR '*'
/* A stream holds back a multiple of this, so that it does not even tell a secret's length. */
#define HOLD_STEP 256

struct spelling {
	struct buf text;
	bool in_json; /* it can stand inside a JSON string */
};

static void
add_spelling(struct masker *masker, struct slice text, bool in_json)
{
	size_t at = masker->count;

	for (size_t i = 0; i < masker->count; i++) {
		if (slice_eq(buf_slice(&masker->spellings[i].text), text)) {
			masker->spellings[i].in_json |= in_json;
			return;
		}
	}
	masker->spellings =
	    xreallocarray(masker->spellings, ++masker->count, sizeof(struct spelling));
	/* A secret that is part of another must not be starred first, and so hide the other. */
	for (; at > 0 && masker->spellings[at - 1].text.len < text.len; at--)
		masker->spellings[at] = masker->spellings[at - 1];
	masker->spellings[at] = (struct spelling){ .in_json = in_json };
	buf_add(&masker->spellings[at].text, text);
}

static struct slice
escape(struct buf *room, struct slice text)
{
	buf_reserve(room, 2 * text.len + 2);
	emit_quoted(room, text);
	return slice_at(&room->data[1], room->len - 2);
}

void
masker_add(struct masker *masker, struct slice secret)
{
	CLEANUP(buf_wipe) struct buf once = { 0 };
	CLEANUP(buf_wipe) struct buf twice = { 0 };

	if (secret.len == 0)
		return;
	struct slice escaped = escape(&once, secret);

	add_spelling(masker, secret, false);
	add_spelling(masker, escaped, true);
	/* As in a config file that is sent as a string. */
	add_spelling(masker, escape(&twice, escaped), true);
}

void
masker_wipe(struct masker *masker)
{
	for (size_t i = 0; i < masker->count; i++)
		buf_wipe(&masker->spellings[i].text);
	free(masker->spellings);
	*masker = (struct masker){ 0 };
}

/* Stars out in `out` what it finds in text. The two may be the same bytes. */
static void
star_copies(const struct masker *masker, struct slice text, char *out)
{
	for (size_t i = 0; i < masker->count && text.len > 0; i++) {
		struct slice secret = buf_slice(&masker->spellings[i].text);
		const char *end = &text.ptr[text.len];

		for (const char *at = text.ptr; (at = memmem(at, end - at, secret.ptr, secret.len));
		     at++)
			memset(&out[at - text.ptr], STAR, secret.len);
	}
}

void
mask_bytes(const struct masker *masker, char *data, size_t len)
{
	star_copies(masker, slice_at(data, len), data);
}

static void
star_in_strings(struct slice secret, char *data, size_t len)
{
	bool in_string = false;

	for (size_t at = 0; at < len; at++) {
		if (data[at] == '"')
			in_string = !in_string;
		else if (in_string &&
		         slice_eq(slice_head(slice_at(&data[at], len - at), secret.len), secret))
			memset(&data[at], STAR, secret.len);
		/* A copy that starts inside an escape is as good as a copy to its reader. */
		else if (data[at] == '\\' && ++at < len && strchr("bfnrtu", data[at]) &&
		         slice_eq(slice_head(slice_at(&data[at], len - at), secret.len), secret))
			memset(&data[at - 1], STAR, secret.len + 1);
	}
}

void
mask_json(const struct masker *masker, char *data, size_t len)
{
	for (size_t i = 0; i < masker->count; i++) {
		struct slice secret = buf_slice(&masker->spellings[i].text);

		if (masker->spellings[i].in_json && slice_has(slice_at(data, len), secret))
			star_in_strings(secret, data, len);
	}
}

/* How much of text's end could be the start of a secret, whatever that secret is. */
static size_t
unfinished(const struct masker *masker, struct slice text)
{
	size_t most = (masker->spellings[0].text.len / HOLD_STEP + 1) * HOLD_STEP;
	size_t len = 0;

	for (; len < text.len && len < most; len++) {
		unsigned char c = text.ptr[text.len - len - 1];

		if (c < ' ' && c != '\t')
			break;
	}
	return len;
}

struct slice
mask_stream_pass(struct mask_stream *stream, const struct masker *masker, struct slice piece,
                 bool last)
{
	if (masker->count == 0)
		return piece;
	buf_consume(&stream->plain, stream->passed);
	buf_consume(&stream->masked, stream->passed);
	buf_add(&stream->plain, piece);
	buf_add(&stream->masked, piece);

	struct slice plain = buf_slice(&stream->plain);

	star_copies(masker, plain, stream->masked.data);
	stream->passed = plain.len - (last ? 0 : unfinished(masker, plain));
	return slice_head(buf_slice(&stream->masked), stream->passed);
}

void
mask_stream_wipe(struct mask_stream *stream)
{
	buf_wipe(&stream->plain);
	buf_wipe(&stream->masked);
	stream->passed = 0;
}
