/* JSON merge patches (RFC 7386). */
#pragma once

#include "base/json.h"

/* A new patch that turns the object before into the object after; empty if they are equal. */
MUST_USE json_t *json_patch_between(json_t *before, json_t *after);
