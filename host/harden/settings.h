/* What OpenClaw's config must say for its tools to run in the jail, and what that costs. */
#pragma once

#include "base/json.h"

#define PLUGIN_ID "gatelatch"
#define DREAMING "plugins.entries.memory-core.config.dreaming.enabled"

/* Absolute, and borrowed. */
struct plugin_paths {
	const char *plugin;
	const char *launcher;
	const char *socket;
};

/*
 * Sets in own, the tree of the config file itself, whatever config lacks; config is that tree with
 * its includes. Returns a new array of the dotted paths that it set. Without paths, any will do.
 * release is from release_find.
 */
MUST_USE json_t *harden_settings(const json_t *config, json_t *own, const json_t *release,
                                 const struct plugin_paths *paths);

/* New arrays of {kind, name, why, fix}: what stops working, and what cannot be jailed at all. */
MUST_USE json_t *harden_losses(const json_t *config);
MUST_USE json_t *harden_blockers(const json_t *config);
