#include "egress/link.h"

#include <stdio.h>

#include "base/crypto.h"
#include "base/encode.h"
#include "base/text.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DATE_PARAM "X-Amz-Date="
#define DAY_LEN 8
#define DATE_LEN 16
#define MAX_KEY 512
/* Some servers keep an object as a file. */
#define MAX_SEGMENT 255

void
link_escape(struct buf *out, struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		buf_printf(out, text_is_word(slice_at(&text.ptr[i], 1), "-._~") ? "%c" : "%%%02X",
		           (unsigned char)text.ptr[i]);
}

/* As in 20130524T000000Z. */
static struct time_text
compact_date(int64_t ms)
{
	const struct time_text full = clock_format(ms);
	const char *t = full.text;
	struct time_text date;

	snprintf(date.text, sizeof(date.text), "%.4s%.2s%.5s%.2s%.2sZ", t, &t[5], &t[8], &t[14],
	         &t[17]);
	return date;
}

bool
link_date(struct slice target, int64_t *signed_at)
{
	struct time_text full;

	for (struct slice param; slice_split(&target, '&', &param);) {
		if (!slice_starts(param, DATE_PARAM) || param.len != strlen(DATE_PARAM) + DATE_LEN)
			continue;

		const char *t = &param.ptr[strlen(DATE_PARAM)];

		snprintf(full.text, sizeof(full.text), "%.4s-%.2s-%.5s:%.2s:%.3s", t, &t[4], &t[6],
		         &t[11], &t[13]);
		return clock_parse(slice_of(full.text), signed_at);
	}
	return false;
}

/* The key is the secret, passed through an HMAC of each part of the scope. */
static struct digest
signature(struct slice secret, struct slice scope, struct slice text)
{
	CLEANUP(buf_wipe) struct buf key = { 0 };

	buf_printf(&key, "AWS4%.*s", SLICE_ARG(secret));
	for (struct slice part; slice_split(&scope, '/', &part);) {
		struct digest next = hmac_sha256(buf_slice(&key), part);

		buf_wipe(&key);
		buf_add(&key, slice_at(next.bytes, sizeof(next.bytes)));
		explicit_bzero(&next, sizeof(next));
	}
	return hmac_sha256(buf_slice(&key), text);
}

void
link_sign(const struct link *link, struct buf *out)
{
	const struct time_text date = compact_date(link->signed_at);
	autobuf struct buf scope = { 0 };
	autobuf struct buf query = { 0 };
	autobuf struct buf request = { 0 };
	autobuf struct buf text = { 0 };

	buf_printf(&scope, "%.*s/%s/s3/aws4_request", DAY_LEN, date.text, link->region);
	buf_printf(&query, "X-Amz-Algorithm=" ALGORITHM "&X-Amz-Credential=%s%%2F", link->key_id);
	link_escape(&query, buf_slice(&scope));
	buf_printf(&query, "&" DATE_PARAM "%s&X-Amz-Expires=%lld&X-Amz-SignedHeaders=host",
	           date.text, (long long)(link->life / SECOND_MS));
	buf_printf(&request, "%s\n%.*s\n%s\nhost:%s\n\nhost\nUNSIGNED-PAYLOAD", link->method,
	           SLICE_ARG(link->path), query.data, link->host);
	buf_printf(&text, ALGORITHM "\n%s\n%s\n%s", date.text, scope.data,
	           sha256_hex(buf_slice(&request)).text);

	struct digest mac = signature(link->secret, buf_slice(&scope), buf_slice(&text));

	buf_printf(out, "%.*s?%s&X-Amz-Signature=", SLICE_ARG(link->path), query.data);
	hex_encode(out, slice_at(mac.bytes, sizeof(mac.bytes)));
}

bool
link_check_key(struct slice key, struct error *err)
{
	if (key.len == 0)
		return error_set(err, "the key is missing; ask for /storage/NAME/KEY");
	if (key.len > MAX_KEY)
		return error_set(err, "the key has %zu bytes; use at most %d", key.len, MAX_KEY);
	if (!text_is_word(key, "._-/"))
		return error_set(err,
		                 "a key has only letters, digits and . _ - /, with no escapes");
	if (slice_has(key, SLICE("..")))
		return error_set(err,
		                 "a key may not hold \"..\"; it is relative to your own prefix");
	for (struct slice segment; slice_split(&key, '/', &segment);)
		if (segment.len == 0 || segment.len > MAX_SEGMENT || slice_is(segment, "."))
			return error_set(
			    err,
			    "between its slashes a key has names of 1 to %d bytes, and "
			    "none is \".\"",
			    MAX_SEGMENT);
	return true;
}
