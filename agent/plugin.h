/*
 * What the daemon knows of its plugin inside OpenClaw: whether there should be one, whether there
 * is, and who started the turns whose tool calls it reports. All of it runs on the event loop.
 */
#pragma once

#include "base/buf.h"
#include "base/caller.h"

/* In the state folder while the gateway is hardened: a file, so that setting it needs no daemon. */
#define HARDENED_FILE "hardened"

struct daemon;
struct plugin;

/* Copies home, the state folder. Close it after the sockets. */
struct plugin *plugin_open(struct daemon *daemon, const char *home);
void plugin_close(struct plugin *plugin);
/* Ends every call that the plugin owes an answer, and takes no more. */
void plugin_stop(struct plugin *plugin);

/* Whether `harden` has run, and has not been undone. */
bool plugin_hardened(const struct plugin *plugin);
/* Whether the plugin is loaded in a running gateway, and gates its tools. */
bool plugin_active(const struct plugin *plugin);

/* Calls the plugin's own methods, for approvals_env.plugin. */
struct caller plugin_caller(struct plugin *plugin);

/* Copies who started a run, so that the records of its tool calls can name them. */
void plugin_turn_started(struct plugin *plugin, struct slice run, const char *subject,
                         const char *token);

/* Borrowed until the next turn starts. */
struct turn {
	const char *subject;
	const char *token; /* its id */
};

/* Who started a run; both NULL for one that did not come through gatelatch. */
struct turn plugin_turn(const struct plugin *plugin, struct slice run);
/* A record's members: run, subject and token. The subject of an unknown run is agent:AGENT. */
void plugin_turn_emit(const struct plugin *plugin, struct buf *out, const char *run,
                      const char *agent);
