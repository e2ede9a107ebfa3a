/* One line in harden's lists of losses and blockers. */
#pragma once

#include "base/json.h"

/* Appends {kind, name, why, fix}. */
void harden_note(json_t *list, const char *kind, const char *name, const char *why,
                 const char *fix);
