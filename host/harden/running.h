/* The gateway that may be running while `harden` changes its config. */
#pragma once

#include "config/openclaw.h"
#include "host/site.h"

/* Zero it first, and end it with running_close. */
struct running {
	struct config *config; /* how to reach it: the site's, or `made` */
	struct config *made;
	json_t *before; /* its answer to config.get; NULL if no gateway is running */
};

/* Refuses a running gateway that does not answer, is of another release, or has another config. */
MUST_USE bool running_open(struct running *gateway, const struct site *site,
                           const struct openclaw *oc, const char *release, struct error *err);
MUST_USE bool running_will_reload(const struct running *gateway, const struct openclaw *oc,
                                  bool changes, struct error *err);

/*
 * Waits until it runs with what its file says, which has been rewritten if `changed`. SIGINT,
 * SIGTERM and SIGHUP end the wait as a failure, if the caller has blocked them.
 */
MUST_USE bool running_confirm(const struct running *gateway, bool changed, struct error *err);
/* Blocks those. */
void running_defer_signals(void);

/* Whether the daemon has a gateway under `gateway run`, which no one else can reach. */
bool running_is_jailed(const struct site *site);
/* After its service has restarted: waits until it is back, in its jail. Needs a daemon to tell. */
MUST_USE bool running_confirm_jailed(const struct site *site, const struct openclaw *oc,
                                     const char *unit, struct error *err);

void running_close(struct running *gateway);
