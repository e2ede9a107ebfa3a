/* Records as Open Cybersecurity Schema Framework events, as docs/reference/log.md maps them. */
#pragma once

#include "base/buf.h"

/* Appends one JSON object, without a line break. It has the record itself in `unmapped`. */
void ocsf_event(struct buf *out, struct slice record);
