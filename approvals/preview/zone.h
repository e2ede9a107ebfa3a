/* A time zone's offset, from the system's tzdata. Unlike setting TZ, this is safe among threads. */
#pragma once

#include "base/attr.h"

/* Seconds east of UTC at a Unix time. name is such as "Europe/Berlin". */
MUST_USE bool zone_offset(const char *name, int64_t at, int64_t *offset);
