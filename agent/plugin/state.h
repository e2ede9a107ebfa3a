/* The inside of struct plugin, for this folder and the agent socket's ops. */
#pragma once

#include "agent/plugin.h"
#include "base/json.h"
#include "control/op.h"

/* Turns outlive their calls, and nothing says when one ends, so the oldest is forgotten. */
#define TURNS_KEPT 1024

struct turn_entry {
	char *run;
	char *subject;
	char *token;
};

struct plugin {
	struct daemon *daemon;
	char *hardened_file;
	bool stopped;

	struct op *link; /* the plugin's open agent.attach, or NULL */
	LIST_HEAD(, plugin_call) calls;
	int64_t last_call;

	struct turn_entry *turns; /* a ring of TURNS_KEPT, made on first use */
	size_t next_turn;

	json_t *rates; /* a bucket for each rule and agent */
};

/* Keeps op open as the way to the plugin, in place of an earlier one. */
void plugin_attach(struct plugin *plugin, struct op *op);
/* Ends a call of plugin_caller. False if no call with that id waits. */
bool plugin_answer(struct plugin *plugin, int64_t id, const struct answer *answer);

void plugin_turns_free(struct plugin *plugin);
