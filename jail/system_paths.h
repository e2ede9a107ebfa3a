/* The parts of the host that every jail gets read-only, where the host has them. */
#pragma once

/* Glob patterns, ending with NULL. */
extern const char *const system_paths[];
