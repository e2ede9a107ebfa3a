/* The core as a whole. Only this folder sees it: each other module is given what it needs. */
#pragma once

#include "base/say.h"
#include "control/dispatch.h"
#include "gateway/gate.h"
#include "gateway/judge.h"

/* Owns its parts, which all run on one event loop. parts.c opens and closes them. */
struct daemon {
	struct loop *loop;
	struct helpers *helpers;
	struct config *config;
	struct policy *policy; /* a reload replaces what it points to */
	struct store *store;
	struct watch *commits;
	struct redactor *redactor;
	struct archiver *archiver;
	struct syslog *syslog; /* NULL without a collector */
	struct tokens *tokens;
	struct throttle *throttle;
	struct upstream *upstream;
	struct turns *turns;
	struct judge judge;
	struct gate gate;
	struct plugin *plugin;
	struct approvals *approvals;
	struct notify *notify;
	struct halt *halt;
	struct lockdown_watch *lockdown_watch;
	struct history *history; /* NULL if it is turned off */
	struct drift_watch *drift_watch;
	struct upgrade_watch *upgrade_watch;
	struct networks *networks;
	struct jails *jails;
	struct dispatcher dispatcher;
	size_t query_count;
	struct console *console;
	struct control *control;
	struct listener *listener;
	bool stopping;
};

/* For the ops of this folder. */
static inline struct daemon *
daemon_of(const struct op *op)
{
	return op->module;
}

/* A callback for the modules that cannot see the daemon. */
static inline bool
daemon_has_plugin(void *daemon)
{
	return ((const struct daemon *)daemon)->judge.plugin_active;
}
