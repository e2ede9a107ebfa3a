/* The daemon's side of its plugin inside OpenClaw: the plugin's questions, and calls to it. */
#pragma once

#include "base/caller.h"
#include "control/op.h"

struct gate;
struct plugin;

/* Their module is a struct plugin. */
extern const struct op_type plugin_ops[];

/* Borrows gate, which it first uses when an op comes. */
struct plugin *plugin_open(struct gate *gate);
void plugin_tick(struct plugin *plugin);
/* Ends every call that the plugin owes an answer, and takes no more. */
void plugin_stop(struct plugin *plugin);
/* Takes NULL. */
void plugin_close(struct plugin *plugin);

/* Calls the plugin's own methods, for approvals_env.plugin. */
struct caller plugin_caller(struct plugin *plugin);
