/*
 * A syslog collector, and one blocking connection to it at a time. Syslog has no acknowledgement,
 * so closing serves as one: a peer that answers our end of the stream with its own has read it all,
 * since the kernel resets a connection that is closed with bytes unread.
 */
#pragma once

#include "privsep/child.h"

struct collector;

/* From the core's copy of audit.syslog and the files that it names. Adds its port to needs. */
MUST_USE struct collector *collector_new(const json_t *settings, struct child_needs *needs,
                                         struct error *err);

/* Connects first if it must. A failure ends the connection. */
MUST_USE bool collector_send(struct collector *collector, struct slice bytes, struct error *err);
/* Ends the connection. True once the collector has read all that was sent. */
MUST_USE bool collector_confirm(struct collector *collector, struct error *err);
