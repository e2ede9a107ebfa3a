/*
 * The daemon's side of jails. A launcher stays in the call jail.launch while its jail lives, so the
 * open calls are the list of jails, and one that breaks off is a launcher that was killed.
 */
#pragma once

#include "control/op.h"
#include "daemon/daemon.h"

extern const struct service jails_service;

/* The ops jail.launch, jail.report, jail.list and jail.stop. */
void jails_launch(struct op *op);
void jails_report(struct op *op);
void jails_list(struct op *op);
void jails_stop(struct op *op);
