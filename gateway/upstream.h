/* The gateway, as the daemon reaches it. Only this folder ever holds the gateway's token. */
#pragma once

#include <sys/queue.h>

#include "base/caller.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/net/stream.h"
#include "config/config.h"
#include "gateway/underway.h"

struct upstream;

/* Copied; what it points to must outlive the upstream. */
struct upstream_env {
	struct loop *loop;
	const struct config *config;
	struct store *store;
	struct redactor *redactor;
};

struct upstream *upstream_open(const struct upstream_env *env);
/* Reads the gateway's token again. */
void upstream_reload(struct upstream *upstream);
void upstream_stop(struct upstream *upstream);
void upstream_close(struct upstream *upstream);

/* Makes each call on a connection of its own. */
struct caller upstream_caller(struct upstream *upstream);
/* Those calls, and the ones to the plugin. */
struct underway_list *upstream_underway(struct upstream *upstream);

/* Whether its own connection is up and has seen the config. If not, err (optional) says why. */
bool upstream_ready(const struct upstream *upstream, struct error *err);
/* The payload of that connection's hello-ok, borrowed; absent while it is down. */
struct slice upstream_hello(const struct upstream *upstream);
/* As release_find gives it, for the gateway that last answered. */
const json_t *upstream_release(const struct upstream *upstream);
/* Whether a call through upstream_caller is still owed its answer. Takes NULL. */
bool upstream_busy(const struct upstream *upstream);
/* NULL while the gateway has not said, or its config names another. */
const char *upstream_default_agent(const struct upstream *upstream);
/* The path of the Control UI's page, as last seen: "/" or "/claw/". */
const char *upstream_ui_root(const struct upstream *upstream);

/* Lives inside its owner. It gets that connection's events, and "connect" each time it is up. */
struct upstream_watcher {
	void (*event)(struct upstream_watcher *watcher, struct slice name, struct slice payload);
	LIST_ENTRY(upstream_watcher) link; /* private */
};

void upstream_watch(struct upstream *upstream, struct upstream_watcher *watcher);
void upstream_unwatch(struct upstream_watcher *watcher);

/* Takes fd, which listens at path for `gateway run`. While that is there, it is the gateway. */
void upstream_await_jail(struct upstream *upstream, int fd, const char *path);
bool upstream_is_jailed(const struct upstream *upstream);
/* Connects to the gateway, as stream_connect does: to another of its ports, unless that is 0. */
struct stream *upstream_dial(const struct upstream *upstream, uint16_t port, enum rank rank);
/*
 * Whether a stream that has just connected may be given the token: it reached root, the daemon's
 * user or the gateway's. Nothing may be sent on it, or taken from it, before this has said so.
 */
MUST_USE bool upstream_genuine(const struct upstream *upstream, const struct stream *stream,
                               struct error *err);
/* For the HTTP proxy: appends an Authorization header line. */
void upstream_authorize(const struct upstream *upstream, struct buf *head);
/* Knows the gateway's token, the earlier ones, and the one that is in its file at this moment. */
const struct masker *upstream_masker(struct upstream *upstream);
