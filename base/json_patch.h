/* The difference between two JSON objects: as a merge patch (RFC 7386), or made again elsewhere. */
#pragma once

#include "base/json.h"

/* A new patch that turns the object before into the object after; empty if they are equal. */
MUST_USE json_t *json_patch_between(json_t *before, json_t *after);

/* A new object: base, with each member that differs between before and after as after has it. */
MUST_USE json_t *json_replay(json_t *base, json_t *before, json_t *after);
