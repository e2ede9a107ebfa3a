/*
 * The jail's network namespace. It is the slowest one to make, so the keeper makes it while the
 * command builds its root, and the command enters it afterwards.
 */
#pragma once

#include "base/error.h"

/* In the keeper: moves it into a new namespace, and sends that, or the failure, on channel. */
void network_make(int channel, bool loopback);
/* In the command. Returns the namespace's descriptor, or -1. */
MUST_USE int network_enter(int channel, struct error *err);
