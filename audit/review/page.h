/* A report as one HTML page, with no script and nothing that it loads from elsewhere. */
#pragma once

#include "base/json.h"

/* report is the result of audit.report. */
void page_write(struct buf *out, const json_t *report);
