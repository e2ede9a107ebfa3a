/*
 * What approvers sign, and checking that they did. These are pure, so that a receipt can be checked
 * offline. A key is {type, key, fingerprint}, and a proof is {type, signature}; the type "ssh" has
 * an authorized_keys line and what `ssh-keygen -Y sign` prints, and keys/passkey.h has the other.
 */
#pragma once

#include "base/crypto.h"
#include "base/json.h"

/* SSH signature namespaces: for a vote, and for a change to the approvers' keys. */
#define SIGN_APPROVAL "gatelatch-approval"
#define SIGN_APPROVERS "gatelatch-approvers"

#define REASON_BAD_SIGNATURE "bad_signature"
#define REASON_SIGNATURE_REQUIRED "signature_required"

/* Of a request as approvals.get gives it, or of its `held` record: both give the same. */
struct digest_text approval_digest(const json_t *approval);
/* In place of a grant's time: it lasts until it is revoked. */
#define GRANT_ALWAYS INT64_MAX

/* The time of the grant that a vote offers, or 0. */
int64_t vote_grant(const json_t *vote);
/* Appends the text that a vote signs. grant_ms is 0 unless the vote also makes a grant. */
void approval_statement(struct buf *out, const char *digest, int64_t grant_ms);

/* A new key, from a public key's text. */
MUST_USE json_t *signature_key(const char *type, struct slice text, struct error *err);
/* Appends the fingerprint of the key that a proof claims to be from. */
MUST_USE bool signature_signer(const json_t *proof, struct buf *fingerprint, struct error *err);
/* A vote, as it is recorded, serves as both key and proof. */
MUST_USE bool signature_check(const json_t *key, const json_t *proof, const char *namespace,
                              struct slice statement, struct error *err);
