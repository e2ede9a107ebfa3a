/*
 * Passkeys (WebAuthn), as the kind of key "passkey". With each capital in unpadded base64url:
 *
 *   key        passkey <origin> CREDENTIAL-ID SUBJECT-PUBLIC-KEY-INFO
 *   signature  <the key's fingerprint> AUTHENTICATOR-DATA CLIENT-DATA SIGNATURE
 *
 * The challenge is the SHA-256 of the namespace, a newline and the statement.
 */
#pragma once

#include "approvals/signature.h"

#define PASSKEY_TYPE "passkey"

/* The CREDENTIAL-ID of a key from signature_key, borrowed. */
struct slice passkey_credential(const json_t *key);
