#include "egress/proxy/wire.h"

#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

enum io
wire_outcome(struct wire *wire, ssize_t result, short wants)
{
	if (result >= 0)
		return result > 0 ? IO_MOVED : IO_END;
	if (errno != EAGAIN && errno != EINTR)
		return IO_FAILED;
	wire->wants = (short)(wire->wants | wants);
	return IO_WAIT;
}

static enum io
tls_outcome(struct wire *wire, int result)
{
	int error = SSL_get_error(wire->ssl, result);

	if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
		return result > 0 ? IO_MOVED : error == SSL_ERROR_ZERO_RETURN ? IO_END : IO_FAILED;
	wire->wants = (short)(wire->wants | (error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT));
	return IO_WAIT;
}

enum io
wire_read(struct wire *wire)
{
	char *room = buf_reserve(&wire->in, WIRE_READ_SIZE);

	if (wire->ssl)
		ERR_clear_error();
	ssize_t got = wire->ssl ? SSL_read(wire->ssl, room, WIRE_READ_SIZE)
	                        : recv(wire->fd, room, WIRE_READ_SIZE, 0);

	buf_grew(&wire->in, got > 0 ? (size_t)got : 0);
	return wire->ssl ? tls_outcome(wire, (int)got) : wire_outcome(wire, got, POLLIN);
}

enum io
wire_write(struct wire *wire, struct slice *bytes)
{
	if (wire->ssl)
		ERR_clear_error();
	ssize_t put = wire->ssl ? SSL_write(wire->ssl, bytes->ptr, (int)bytes->len)
	                        : send(wire->fd, bytes->ptr, bytes->len, MSG_NOSIGNAL);
	enum io io = wire->ssl ? tls_outcome(wire, (int)put) : wire_outcome(wire, put, POLLOUT);

	if (put > 0)
		*bytes = slice_skip(*bytes, (size_t)put);
	return io == IO_END ? IO_FAILED : io;
}

enum io
wire_handshake(struct wire *wire)
{
	ERR_clear_error();
	return tls_outcome(wire, SSL_do_handshake(wire->ssl));
}

void
wire_finish(struct wire *wire)
{
	if (wire->ssl && SSL_is_init_finished(wire->ssl))
		SSL_shutdown(wire->ssl);
	shutdown(wire->fd, SHUT_WR);
}

void
wire_close(struct wire *wire)
{
	SSL_free(wire->ssl);
	cleanup_close(&wire->fd);
	buf_free(&wire->in);
	*wire = WIRE_CLOSED;
}
