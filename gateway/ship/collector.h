/*
 * A syslog collector, and one blocking connection to it at a time. Syslog has no acknowledgement,
 * so closing serves as one: a peer that answers our end of the stream with its own has read it all,
 * since the kernel resets a connection that is closed with bytes unread.
 */
#pragma once

#include "policies/config.h"

struct collector;

/* From the config's audit.syslog, and the files that it names. Looks up no name. */
MUST_USE struct collector *collector_new(const struct config *config, const struct node *section,
                                         struct error *err);
void collector_free(struct collector *collector);
/* Borrowed. */
const char *collector_url(const struct collector *collector);

/* From any thread: all that is left must be done within a short while. */
void collector_hurry(struct collector *collector);
/* Waits, and is false as soon as collector_hurry has been called. */
bool collector_rest(struct collector *collector, int64_t ms);

MUST_USE bool collector_connect(struct collector *collector, struct error *err);
MUST_USE bool collector_send(struct collector *collector, struct slice bytes, struct error *err);
/* True once the collector has read all that was sent. */
MUST_USE bool collector_confirm(struct collector *collector, struct error *err);
/* After any of the three, whatever came of it. */
void collector_disconnect(struct collector *collector);
