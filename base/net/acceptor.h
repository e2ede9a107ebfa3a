/* Accepts a listening socket's connections, and rests while descriptors are short. */
#pragma once

#include "base/net/loop.h"

struct acceptor;

/* Takes fd. accepted takes each new descriptor, which does not block, and may not stop this. */
struct acceptor *acceptor_start(struct loop *loop, int fd, void (*accepted)(void *ctx, int fd),
                                void *ctx);
/* Takes NULL. */
void acceptor_stop(struct acceptor *acceptor);
