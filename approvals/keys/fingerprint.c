#include "approvals/keys/fingerprint.h"

#include "base/crypto.h"
#include "base/encode.h"

void
key_fingerprint(struct buf *out, struct slice key)
{
	struct digest digest = sha256(key);

	buf_puts(out, "SHA256:");
	base64_encode(out, slice_at(digest.bytes, sizeof(digest.bytes)));
	buf_truncate(out, out->len - strlen("="));
}
