/* Both ends of the proxy's TLS. Safe on any thread. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"
#include "egress/ca.h"

struct tls {
	SSL_CTX *toward_servers;
	SSL_CTX *toward_jails;
	SSL_CTX *for_peeking;
};

/* trust is NULL, or a file of roots to trust besides the system's. */
MUST_USE bool tls_open(struct tls *tls, const char *trust, struct error *err);

/* Each is ready for its handshake, or NULL. The client verifies its server, unless to is NULL. */
MUST_USE SSL *tls_client(const struct tls *tls, int fd, const struct destination *to);
MUST_USE SSL *tls_server(const struct tls *tls, int fd, const struct ca *ca,
                         const struct destination *to);
/* Why this thread's handshake failed, as static text. */
const char *tls_fault(const SSL *ssl);

enum hello {
	HELLO_NOT_TLS,
	HELLO_PARTIAL,
	HELLO_BAD,
	HELLO_READ,
};

bool tls_starts(struct slice bytes);
/* Appends the server's name, if any, from the first bytes that a client sends. */
enum hello tls_peek(const struct tls *tls, struct slice bytes, struct buf *name);
