#include "approvals/signature.h"

#include "approvals/keys/kind.h"
#include "base/clock.h"

static const struct key_kind *const kinds[] = { &ssh_key_kind, &passkey_kind };

/* All that an approver is shown. Changing this list would break every stored digest. */
static const char *const digested[] = {
	"approval", "gateway", "subject",  "token",     "minter",    "peer",   "method",  "effects",
	"scope",    "agent",   "resource", "createdAt", "expiresAt", "params", "preview",
};

struct digest_text
approval_digest(const json_t *approval)
{
	json_auto_t *picked = json_object();

	for (size_t i = 0; i < COUNT(digested); i++)
		json_object_set(picked, digested[i], json_object_get(approval, digested[i]));
	/* A record calls the id `approval`. */
	json_object_set(picked, "approval", json_object_get(approval, "id"));

	autofree char *text = json_dumps(picked, JSON_COMPACT | JSON_SORT_KEYS);

	if (!text)
		abort();
	return sha256_hex(slice_of(text));
}

int64_t
vote_grant(const json_t *vote)
{
	return json_is_true(json_object_get(vote, "always")) ? GRANT_ALWAYS
	                                                     : json_get_int(vote, "grantMs", 0);
}

void
approval_statement(struct buf *out, const char *digest, int64_t grant_ms)
{
	buf_puts(out, digest);
	if (grant_ms == GRANT_ALWAYS)
		buf_puts(out, " grant always");
	else if (grant_ms > 0)
		buf_printf(out, " grant %llds", (long long)(grant_ms / SECOND_MS));
	buf_putc(out, '\n');
}

static const struct key_kind *
find_kind(const char *name, struct error *err)
{
	for (size_t i = 0; name && i < COUNT(kinds); i++)
		if (strcmp(kinds[i]->name, name) == 0)
			return kinds[i];
	error_as(err, REASON_BAD_SIGNATURE, "\"%s\" is no known kind of key", name ? name : "");
	return NULL;
}

json_t *
signature_key(const char *type, struct slice text, struct error *err)
{
	const struct key_kind *found = find_kind(type, err);

	return found ? found->key(text, err) : NULL;
}

bool
signature_signer(const json_t *proof, struct buf *fingerprint, struct error *err)
{
	const struct key_kind *kind = find_kind(json_get_str(proof, "type"), err);

	return kind && kind->signer(proof, fingerprint, err);
}

bool
signature_check(const json_t *key, const json_t *proof, const char *namespace,
                struct slice statement, struct error *err)
{
	const struct key_kind *kind = find_kind(json_get_str(key, "type"), err);

	return kind && kind->check(key, proof, namespace, statement, err);
}
