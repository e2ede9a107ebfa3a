/* The daemon: the parts that it is made of, which all run on one event loop. */
#pragma once

#include "base/caller.h"
#include "base/error.h"
#include "base/say.h"

/* Owns its parts. A reload replaces policy, so never keep that pointer across a callback. */
struct daemon {
	struct loop *loop;
	struct helpers *helpers;
	struct config *config;
	struct policy *policy;
	struct store *store;
	struct watch *commits;
	struct redactor *redactor;
	struct ship *ship; /* NULL without a collector */
	struct tokens *tokens;
	struct throttle *throttle;
	struct upstream *upstream;
	struct caller gateway; /* calls to OpenClaw, each on a connection of its own */
	struct plugin *plugin;
	struct approvals *approvals;
	struct notify *notify; /* NULL without a webhook */
	struct halt *halt;
	struct halt_wiring *halt_wiring;
	struct networks *networks;
	struct jails *jails;
	struct history *history; /* NULL if it is turned off */
	struct drift_watch *drift_watch;
	struct relay *relay;
	struct listener *listener;
	struct queries *queries;
	struct control *control;
	struct console *console;

	uint64_t calls[3]; /* by enum decision */
	uint64_t refusals;
	bool hardened; /* as judge.c last saw it */
	bool stopping;
};

/*
 * A part of the daemon; services.c lists them. They open in that order, and stop and close in
 * reverse. Between stop and close, every callback that the store or the gateway owes is made.
 * All but open may be NULL. One whose open fails is neither stopped nor closed.
 */
struct service {
	bool (*open)(struct daemon *daemon, struct error *err);
	/* Four times a second. */
	void (*tick)(struct daemon *daemon);
	/* After daemon->policy has changed. */
	void (*reloaded)(struct daemon *daemon);
	/* Takes no more work. */
	void (*stop)(struct daemon *daemon);
	void (*close)(struct daemon *daemon);
};

/* Ends with NULL. */
extern const struct service *const services[];

/* Serves from the state folder home until SIGTERM or SIGINT. */
MUST_USE bool daemon_serve(const char *home, struct error *err);

/* Loads the policy file again, with a record. On failure the old policy stays in force. */
bool daemon_reload(struct daemon *daemon, struct error *err);
