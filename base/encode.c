#include "base/encode.h"

#include <ctype.h>

/* Hex and base64 differ only in these. Nothing here needs libcrypto, which the launcher lacks. */
struct alphabet {
	const char *digits;
	unsigned bits;
	bool padded;
};

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const struct alphabet hex = { "0123456789abcdef", 4, false };
static const struct alphabet base64 = { ALPHANUMERIC "+/", 6, true };
static const struct alphabet base64url = { ALPHANUMERIC "-_", 6, false };

static void
encode(const struct alphabet *alphabet, struct buf *out, struct slice bytes)
{
	unsigned mask = (1U << alphabet->bits) - 1;
	char *text = buf_reserve(out, 2 * bytes.len + 4);
	unsigned pool = 0;
	unsigned held = 0;
	size_t len = 0;

	for (size_t i = 0; i < bytes.len; i++) {
		pool = pool << 8 | (unsigned char)bytes.ptr[i];
		for (held += 8; held >= alphabet->bits; held -= alphabet->bits)
			text[len++] = alphabet->digits[pool >> (held - alphabet->bits) & mask];
	}
	if (held > 0)
		text[len++] = alphabet->digits[pool << (alphabet->bits - held) & mask];
	while (alphabet->padded && len % 4 != 0)
		text[len++] = '=';
	buf_grew(out, len);
}

static bool
decode(const struct alphabet *alphabet, struct buf *out, struct slice text)
{
	size_t start = out->len;
	unsigned pool = 0;
	unsigned held = 0;
	bool good = !alphabet->padded || text.len % 4 == 0;

	for (int i = 0; i < 2 && alphabet->padded && slice_ends(text, "="); i++)
		text.len--;
	buf_reserve(out, text.len);
	for (size_t i = 0; good && i < text.len; i++) {
		const char *digit = memchr(alphabet->digits, text.ptr[i], 1U << alphabet->bits);
		good = digit != NULL;
		pool = pool << alphabet->bits | (good ? (unsigned)(digit - alphabet->digits) : 0);
		held += alphabet->bits;
		if (held >= 8) {
			held -= 8;
			buf_putc(out, (char)(pool >> held));
		}
	}
	if (good && held < alphabet->bits && (pool & ((1U << held) - 1)) == 0)
		return true;
	buf_truncate(out, start);
	return false;
}

void
hex_encode(struct buf *out, struct slice bytes)
{
	encode(&hex, out, bytes);
}

bool
hex_decode(struct buf *out, struct slice text)
{
	return decode(&hex, out, text);
}

void
base64_encode(struct buf *out, struct slice bytes)
{
	encode(&base64, out, bytes);
}

bool
base64_decode(struct buf *out, struct slice text)
{
	return decode(&base64, out, text);
}

void
base64url_encode(struct buf *out, struct slice bytes)
{
	encode(&base64url, out, bytes);
}

bool
base64url_decode(struct buf *out, struct slice text)
{
	return decode(&base64url, out, text);
}

bool
percent_decode(struct buf *out, struct slice text)
{
	bool sound = true;

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '%' && i + 2 < text.len) {
			char digits[] = { (char)tolower((unsigned char)text.ptr[i + 1]),
				          (char)tolower((unsigned char)text.ptr[i + 2]) };

			if (hex_decode(out, slice_at(digits, sizeof(digits)))) {
				i += sizeof(digits);
				continue;
			}
		}
		sound &= text.ptr[i] != '%';
		buf_putc(out, text.ptr[i]);
	}
	return sound;
}
