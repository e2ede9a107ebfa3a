/* A CA for each jail. The core makes and keeps it, and the proxy signs with it. */
#pragma once

#include <openssl/types.h>

#include "base/buf.h"
#include "base/net/url.h"

struct ca;

/* Each is NULL on failure. */
MUST_USE struct ca *ca_new(const char *jail, int64_t life_ms);
MUST_USE struct ca *ca_import(struct slice exported);
void ca_free(struct ca *ca);
/* Appends PEM. */
void ca_certificate(const struct ca *ca, struct buf *out);
/* Appends its certificate and key, which the caller wipes. */
void ca_export(const struct ca *ca, struct buf *out);
/* A new certificate for that host, or NULL; and its key, borrowed. Safe on any thread. */
MUST_USE X509 *ca_certify(const struct ca *ca, const struct destination *to, EVP_PKEY **key);
