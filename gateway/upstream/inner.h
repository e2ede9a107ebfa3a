/* What the files of this folder share. */
#pragma once

#include "base/json.h"
#include "base/say.h"
#include "config/config.h"
#include "gateway/upstream.h"
#include "policies/agent.h"

#define CALL_ID_SIZE 17
#define UI_ROOT_SIZE 128

struct envelope;

struct default_agent {
	char announced[AGENT_ID_SIZE]; /* by hello or agents.list; else empty */
	enum naming naming;            /* of agent_of_config, which fills in the next */
	char configured[AGENT_ID_SIZE];
	bool settled; /* config.get has been answered on this connection */
	/* The ids of the latest calls, since an earlier one's answer may come later. */
	char agents_call[CALL_ID_SIZE], config_call[CALL_ID_SIZE];
};

struct upstream {
	struct upstream_env env;
	bool stopping;
	struct secret secret;
	struct error unread; /* why there is no secret */
	bool tries_next;     /* secret is the one that a rotation left */
	struct rotation *rotation;
	bool rotated;            /* since upstream_take_rotation was last called */
	struct masker masker;    /* every secret that it has had, or has seen in a file */
	json_t *secret_files;    /* the paths that the secret is read from */
	uint64_t secret_stamp;   /* changes when they do */
	uint64_t looked_in_turn; /* of the loop, at those files */

	/* `gatelatch gateway run`, which takes each connection into the gateway's jail. */
	struct {
		char *path;
		struct acceptor *acceptor;
		struct watch *watch; /* NULL while none is connected */
		int fd;
		bool knows_secret;
	} jail;

	/* The daemon's own connection. */
	struct link *link;
	struct timer timer; /* to retry, or to notice silence */
	int64_t tick_ms;
	int64_t shunned_until;
	struct buf hello;
	const json_t *release; /* from release_find */
	struct default_agent default_agent;
	char ui_root[UI_ROOT_SIZE];
	struct error down; /* why hello is empty */
	LIST_HEAD(, upstream_watcher) watchers;

	TAILQ_HEAD(link_queue, link) queued_own, queued_clients; /* for their turn to shake hands */
	unsigned shaking;
	LIST_HEAD(, oneshot_call) oneshot_calls;
	struct underway_list underway;
};

/* The code of a link whose secret the gateway refused. */
#define LINK_UNAUTHORIZED (-1)

/* Whether the gateway has just refused this very secret, which is then not sent again. */
bool upstream_shunned(const struct upstream *upstream);

/* dial.c */
void jailed_stop(struct upstream *upstream);
/* Whether the gateway could itself read what was just read for it, as its secret. */
bool jailed_could_read(const struct secret_source *source, struct slice secret);
/* peer_uid.c: upstream_genuine, for a TCP connection. */
MUST_USE bool port_is_trusted(const struct config *config, const struct stream *stream,
                              struct error *err);

void secret_open(struct upstream *upstream);
void secret_close(struct upstream *upstream);
/* Reads the secret again. A failure keeps the last one. */
void secret_refresh(struct upstream *upstream);
/* Keeps a value out of all frames, answers and records from now on. */
void secret_hide(struct upstream *upstream, struct slice secret);

/* default_agent.c: the daemon's own connection is up, or has a message. */
void default_agent_connected(struct upstream *upstream, struct slice hello);
void default_agent_track(struct upstream *upstream, const struct envelope *envelope);

/* ui_root.c: the payload of that connection's first config.get. */
void ui_root_take(struct upstream *upstream, struct slice snapshot);

/* rotate.c: that connection is up, or was refused. True if there is another secret to try. */
void rotation_connected(struct upstream *upstream);
bool rotation_refused(struct upstream *upstream);
void rotation_stop(struct upstream *upstream);
bool rotation_read_next(const struct upstream *upstream, struct secret *out);

/* Leaves the calls in flight only a short while more. */
void oneshot_calls_hurry(struct upstream *upstream);
