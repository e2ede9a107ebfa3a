/*
 * The gatelatch on this machine, as the user of `harden` or `doctor` sees it. That is the gateway's
 * user, who may be kept out of the daemon's state folder and reach only its sockets.
 */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* Zero it first. Owns its members. */
struct site {
	struct config *config; /* NULL if the state folder is another user's */
	char *agent_socket;
	char *control_socket;
};

/* home is --home as given, or NULL. */
MUST_USE bool site_open(struct site *site, const char *home, struct error *err);
void site_close(struct site *site);

/* OpenClaw's config: flag, else the one that `init` found, else the usual one. To be freed. */
MUST_USE char *site_openclaw_config(const struct site *site, const char *flag);

/* A new reference to the result of an op. params is borrowed, and may be NULL. */
MUST_USE json_t *site_call(const struct site *site, const char *op, json_t *params,
                           struct error *err);

/* Tells the daemon, running or not, whether to expect its plugin. */
MUST_USE bool site_mark(const struct site *site, bool hardened, struct error *err);

/* The login name of whoever runs this, or their uid; to be freed. */
MUST_USE char *site_user(void);
