/* The core's side of its helpers: it has the supervisor start each, and again when one is lost. */
#pragma once

#include "privsep/ipc.h"

struct helpers;
struct helper;

/* Takes fd, the channel to the supervisor. lost hears of each helper that ends unasked. */
struct helpers *helpers_open(struct loop *loop, int fd,
                             void (*lost)(void *ctx, enum process process, const char *how),
                             void *ctx);
/* Stop every helper first. Takes NULL. */
void helpers_close(struct helpers *helpers);
/* Tells the supervisor that the daemon is up. */
void helpers_serving(struct helpers *helpers);
/* Takes fd, a listening socket, which each such process will start with. */
void helpers_keep(struct helpers *helpers, enum process process, int fd);

struct helper_handler {
	/* A new process is on its way, and must be sent its MSG_SETUP. */
	void (*started)(void *ctx, struct helper *helper);
	/* One that the table allows it. False if it makes no sense; the helper is then replaced. */
	bool (*message)(void *ctx, struct message *message);
	/* It is gone, with all that it was sent. Unless this stops it, started follows. */
	void (*lost)(void *ctx);
};

/* Calls started before it returns. */
struct helper *helper_start(struct helpers *helpers, enum process process,
                            const struct helper_handler *handler, void *ctx);
/* At the daemon's start: blocks until it has taken its setup, or has said why it cannot. */
MUST_USE bool helper_await(struct helper *helper, struct error *err);
/* Ends the process. No handler runs afterwards. Takes NULL. */
void helper_stop(struct helper *helper);

/* Ends its process, as though that had died. how is for the record. */
void helper_replace(struct helper *helper, const char *how);

/* False while the core has no descriptor to reach it by, and what is sent is dropped. */
bool helper_reachable(const struct helper *helper);
void helper_send(struct helper *helper, struct message message);
void helper_pause(struct helper *helper, bool paused);
