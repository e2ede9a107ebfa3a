/* The core's life: starting its parts, turning the loop, reloading and stopping. */
#pragma once

#include "base/error.h"

/* Serves from the state folder home until SIGTERM or SIGINT. */
MUST_USE bool daemon_serve(const char *home, struct error *err);
