/* The jail's file tree. */
#pragma once

#include "base/landlock.h"
#include "jail/launch.h"

/*
 * Builds the tree, grants each part of it in rules, and makes it the root of the calling process,
 * whose mount namespace must be its own. Sets launch->scratch.
 */
MUST_USE bool root_enter(struct launch *launch, const struct landlock *rules, struct error *err);
