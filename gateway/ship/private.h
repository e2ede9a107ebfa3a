/* The inside of a collector, shared by config.c and connection.c. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/ship/collector.h"

struct collector {
	char *url;
	char *host;
	char *port;
	SSL_CTX *tls; /* NULL for plain TCP */

	int hurry_fd;
	int64_t deadline; /* on the steady clock; 0 until it is hurried */
	int fd;
	SSL *session;
};

/* The cause of OpenSSL's oldest error on this thread, which it clears. */
const char *collector_tls_problem(void);
