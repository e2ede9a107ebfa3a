/* Judging a restore. One of several resources is judged as each of its calls would be. */
#pragma once

#include "approvals/approvals.h"
#include "daemon/daemon.h"

/* judge_request, which also knows METHOD_RESTORE. */
void restore_judge(struct daemon *daemon, const struct request *request, judged_fn *done,
                   void *ctx);
