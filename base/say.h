/* The daemon's lines on stderr, made safe for a terminal and for journald. */
#pragma once

#include "base/attr.h"

void daemon_say(const char *format, ...) PRINTF(1, 2);
/* For what needs attention, which the journal ranks as a warning. */
void daemon_warn(const char *format, ...) PRINTF(1, 2);
/* Has the journal rank as an error the line that the caller prints next. */
void daemon_rank_error(void);
