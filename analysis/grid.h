/* A jail's rules as a table of hosts and programs, in which egress_decide fills every cell. */
#pragma once

#include "base/json.h"

/*
 * Gives each of jails, for its `allow`, a `grid`: {programs, rows: [{host, ports, cells}]}.
 * programs has null for one that no rule names. Each has a cell {decision, partial, rules}, whose
 * rules are the indexes of those that decide.
 */
MUST_USE bool grids_add(json_t *jails, struct error *err);
