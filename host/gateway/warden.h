/*
 * The warden of the gateway's jail; see jail/guarded/warden.h. It lets a kept file change only as
 * an approved request asks. It has a thread of its own, since the gateway waits for each answer.
 */
#pragma once

#include "host/gateway/plan.h"

struct warden;

/* Takes channel. setting must outlive it. */
MUST_USE struct warden *warden_start(const struct setting *setting, int channel, struct error *err);
/* Once the jail has ended. Takes NULL. */
void warden_stop(struct warden *warden);

/*
 * The config can be read between these two, and no sooner: for a moment after a write, it may hold
 * what its writer adds. False if that is now, and then nothing is to be resumed. They take NULL.
 */
MUST_USE bool warden_pause(struct warden *warden);
void warden_resume(struct warden *warden);
