/* Opening one of the daemon's local sockets. */
#pragma once

#include "config/config.h"

/* A socket that listens at path, with the group and mode that the config asks for; or -1. */
MUST_USE int local_listen(const struct config *config, const char *path, struct error *err);
