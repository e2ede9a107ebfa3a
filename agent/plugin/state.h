/* The inside of struct plugin, for this folder. */
#pragma once

#include "agent/plugin.h"
#include "base/json.h"
#include "control/op.h"
#include "gateway/gate.h"
#include "gateway/judge.h"
#include "gateway/turns.h"

struct plugin {
	struct gate *gate;
	bool stopped;

	struct op *link; /* the plugin's open agent.attach, or NULL */
	LIST_HEAD(, plugin_call) calls;
	int64_t last_call;

	json_t *rates;         /* a bucket for each rule and agent */
	int64_t command_until; /* a chat command that was approved may still be running */
	int64_t prune_at;      /* on the steady clock */
};

/* Keeps op open as the way to the plugin, in place of an earlier one. */
void plugin_attach(struct plugin *plugin, struct op *op);
/* Ends a call of plugin_caller. False if no call with that id waits. */
bool plugin_answer(struct plugin *plugin, int64_t id, const struct answer *answer);
