/* A socket that never blocks, plain or under TLS. */
#pragma once

#include <openssl/ssl.h>

#include "base/buf.h"

#define WIRE_READ_SIZE 32768

enum io {
	IO_MOVED,
	IO_WAIT, /* for what the wire wants */
	IO_END,
	IO_FAILED,
};

struct wire {
	int fd;
	SSL *ssl;
	struct buf in;
	short wants; /* of poll; the waiter clears it */
};

#define WIRE_CLOSED ((struct wire){ .fd = -1 })

/* Appends to wire->in. */
enum io wire_read(struct wire *wire);
/* Drops from *bytes what it has written. */
enum io wire_write(struct wire *wire, struct slice *bytes);
enum io wire_handshake(struct wire *wire);
/* What the result of a system call on the socket comes to. */
enum io wire_outcome(struct wire *wire, ssize_t result, short wants);
/* Tells the peer that no more will be written. */
void wire_finish(struct wire *wire);
void wire_close(struct wire *wire);
