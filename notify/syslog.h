/* Sends each record of the log to a syslog collector, and catches up after an outage. */
#pragma once

#include "audit/store.h"
#include "config/config.h"
#include "privsep/helper.h"

struct syslog;

/* Borrows what it is given. */
MUST_USE struct syslog *syslog_open(struct loop *loop, struct helpers *helpers, struct store *store,
                                    const struct syslog_config *config, struct error *err);
/* Turns the loop for a moment, to send the last records. Takes NULL. */
void syslog_close(struct syslog *syslog);
