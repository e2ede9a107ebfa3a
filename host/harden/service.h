/* The gateway's systemd service, and the drop-in that starts it under `gatelatch gateway run`. */
#pragma once

#include "config/openclaw.h"
#include "host/site.h"

/* Zero it first. It borrows oc, and owns the rest. */
struct service {
	const struct openclaw *oc;
	char *name; /* of the unit; NULL if no service runs this config */
	bool of_user;
	char *drop_in;     /* its path */
	struct buf before; /* its text now; empty if there is none */
	struct buf text;   /* to be; empty to remove it */
};

MUST_USE bool service_plan(struct service *service, const struct openclaw *oc,
                           const struct site *site, bool jailed, struct error *err);
bool service_changes(const struct service *service);
/* Writes text or before, and restarts the service if it runs. */
MUST_USE bool service_apply(const struct service *service, const struct buf *text,
                            struct error *err);
void service_free(struct service *service);
