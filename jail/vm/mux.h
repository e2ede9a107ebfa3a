/*
 * Many streams over the VM's one serial port. Each joins a descriptor here to one at the other end,
 * and is read only as fast as that one is written, so that none holds up the rest.
 */
#pragma once

#include <poll.h>

#include "jail/vm/wire.h"

struct mux_stream {
	uint32_t number;
	int fd;
	bool is_fuse;   /* /dev/fuse, which takes only whole replies */
	struct buf out; /* waits to be written to fd */
	int64_t credit; /* how much more the other end will take */
	uint32_t owed;  /* written, and not yet credited */
	bool drained;   /* fd has no more to read */
	bool broken;    /* fd takes no more */
	bool ended;     /* by the other end */
	bool reset;
};

struct mux {
	int port; /* does not block */
	/* Gets each frame that is not about a stream's data. */
	void (*on_frame)(struct mux *mux, struct frame frame, struct slice payload);
	struct buf in, out;
	struct mux_stream *streams;
	size_t count;
};

/* Takes fd. If that is -1, the other end is reset. SIGPIPE must be ignored. */
void mux_add(struct mux *mux, uint32_t number, int fd, bool is_fuse);
/* Borrowed until the next call; or NULL. */
struct mux_stream *mux_find(const struct mux *mux, uint32_t number);
void mux_send(struct mux *mux, enum frame_kind kind, uint32_t number, struct slice payload);

/* Waits for the port, a stream or one of others. False once the other end is gone, or has lied. */
MUST_USE bool mux_turn(struct mux *mux, struct pollfd *others, size_t count);
