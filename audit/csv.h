/* Records as RFC 4180 rows that a spreadsheet takes for text, never for a formula. */
#pragma once

#include "base/buf.h"

void csv_heading(struct buf *out);
void csv_row(struct buf *out, struct slice record);
