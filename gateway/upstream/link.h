/* One authenticated connection to the gateway, whose token is masked in all that it gives. */
#pragma once

#include "base/net/ws.h"
#include "gateway/upstream.h"

#define PROTOCOL_VERSION 4
/* The code of a link whose node the gateway has yet to pair. */
#define LINK_UNPAIRED (-2)
#define MAX_PAYLOAD ((size_t)25 << 20)

struct link;

/* A frame from the gateway. Members are its JSON as written, or absent. */
struct envelope {
	struct slice frame;
	struct slice id;    /* of an answer */
	struct slice event; /* of an event: its name, without quotes */
};

/* Valid during the callback. Any of these may close its link. */
struct link_handler {
	void (*ready)(void *ctx, struct slice hello);
	void (*message)(void *ctx, const struct envelope *envelope);
	/* Optional. */
	void (*drained)(void *ctx);
	/* The link is gone. why is for a person; code is the gateway's close code, if any. */
	void (*ended)(void *ctx, int code, const char *why);
	bool for_client; /* it leaves descriptors and handshakes for the daemon's own calls */
	/* Optional. With it, the link stops at the gateway's challenge until it is resumed. */
	void (*challenged)(void *ctx, struct slice nonce);
};

/* native is a set of enum native_scope. caps, which is copied, is a JSON array or absent. */
struct link *link_open(struct upstream *upstream, unsigned native, struct slice caps,
                       const struct link_handler *handler, void *ctx);
/* Each goes on with a link that was challenged, under a new handler. The first is as link_open. */
void link_resume(struct link *link, unsigned native, struct slice caps,
                 const struct link_handler *handler, void *ctx);
/* members are those of a node's connect, whose signature covers token. */
void link_resume_node(struct link *link, struct slice members, struct slice token,
                      const struct link_handler *handler, void *ctx);
/* No handler runs afterwards. Takes NULL. */
void link_close(struct link *link);
/* As ws_load. Takes NULL. */
size_t link_load(const struct link *link);

/* These are for a link that is ready. */
void link_forward(struct link *link, struct slice frame);
/* params is JSON, or absent. owner is as for stream_write_from, or NULL. */
void link_request(struct link *link, const char *id, struct slice method, struct slice params,
                  struct buf *owner);
size_t link_backlog(const struct link *link);
void link_pause(struct link *link, bool paused);

/* What an answer's frame says. */
struct answer link_answer(struct slice frame);

/* Appends a set of enum native_scope as the gateway names them, in a JSON array. */
void native_format(struct buf *out, unsigned native);
