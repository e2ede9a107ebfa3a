/* The daemon's counts and states, in Prometheus's text format. None names a subject or a token. */
#pragma once

#include "base/buf.h"
#include "daemon/daemon.h"

void metrics_format(struct daemon *daemon, struct buf *out);
