/* Records as syslog messages: RFC 5424, framed by octet counting. */
#pragma once

#include "base/buf.h"
#include "config/outputs.h"

/* Appends one message; or several, if a collector would cut or alter that one. */
void syslog_add_record(struct buf *out, const struct syslog_config *config, struct slice line);
