/* Holding the gateway's token, and keeping it out of all that leaves the daemon. */
#include "audit/redact.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "gateway/upstream/inner.h"

#define MASK '*'

void
secret_refresh(struct upstream *upstream)
{
	struct daemon *daemon = upstream->daemon;
	CLEANUP(secret_wipe) struct secret fresh = { 0 };

	if (!(upstream->tries_next && rotation_read_next(upstream, &fresh)) &&
	    !secret_read(&daemon->config->upstream.secret, &fresh, &upstream->unread) &&
	    !rotation_read_next(upstream, &fresh))
		return;
	struct slice value = buf_slice(&fresh.value);
	upstream->secret.password = fresh.password;
	if (secret_eq(value, buf_slice(&upstream->secret.value)))
		return;
	upstream->shunned_until = 0;
	redactor_know(daemon->redactor, value);
	buf_wipe(&upstream->escaped);
	buf_reserve(&upstream->escaped, 2 * value.len + 2);
	emit_quoted(&upstream->escaped, value);
	buf_truncate(&upstream->escaped, upstream->escaped.len - 1);
	buf_consume(&upstream->escaped, 1);

	struct secret old = upstream->secret;
	upstream->secret = fresh;
	fresh = old;
}

void
secret_mask_json(const struct upstream *upstream, char *data, size_t len)
{
	struct slice secret = buf_slice(&upstream->escaped);
	bool in_string = false;

	if (secret.len == 0 || !slice_has(slice_at(data, len), secret))
		return;
	for (size_t at = 0; at < len; at++) {
		if (data[at] == '"')
			in_string = !in_string;
		else if (in_string &&
		         slice_eq(slice_head(slice_at(&data[at], len - at), secret.len), secret))
			memset(&data[at], MASK, secret.len);
		/* A copy that starts inside an escape is as good as a copy to its reader. */
		else if (data[at] == '\\' && ++at < len && strchr("bfnrtu", data[at]) &&
		         slice_eq(slice_head(slice_at(&data[at], len - at), secret.len), secret))
			memset(&data[at - 1], MASK, secret.len + 1);
	}
}

static void
mask(char *data, size_t len, struct slice secret)
{
	if (secret.len == 0 || len == 0)
		return;
	for (char *at = data; (at = memmem(at, len - (at - data), secret.ptr, secret.len));
	     at += secret.len)
		memset(at, MASK, secret.len);
}

void
upstream_mask(const struct upstream *upstream, char *data, size_t len)
{
	mask(data, len, buf_slice(&upstream->secret.value));
	if (upstream->escaped.len != upstream->secret.value.len)
		mask(data, len, buf_slice(&upstream->escaped));
}

static size_t
overlap(struct slice data, struct slice secret)
{
	size_t len = slice_head(secret, data.len).len;

	while (len > 0 && !slice_eq(slice_skip(data, data.len - len), slice_head(secret, len)))
		len--;
	return len;
}

size_t
upstream_partial(const struct upstream *upstream, struct slice data)
{
	size_t plain = overlap(data, buf_slice(&upstream->secret.value));
	size_t escaped = overlap(data, buf_slice(&upstream->escaped));

	return plain > escaped ? plain : escaped;
}

void
upstream_authorize(const struct upstream *upstream, struct buf *head)
{
	buf_printf(head, "Authorization: Bearer %s\r\n", buf_str(&upstream->secret.value));
}
