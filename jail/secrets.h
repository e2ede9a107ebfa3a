/* Keeps the secrets of gatelatch and the gateway out of a jail, where this user can find them. */
#pragma once

#include "jail/jail.h"

/* Refuses a mount that would expose one. The daemon checks again, with those that it knows of. */
MUST_USE bool secrets_check(const struct jail_request *request, struct error *err);
