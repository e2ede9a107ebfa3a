/* What `approvals approve`, `deny` and `watch` share. Each result is a new reference. */
#pragma once

#include "cli/cli.h"

/* The request, checked against its digest, so that what is signed is what is shown. */
MUST_USE json_t *decide_fetch(const struct cli *cli, const char *id, struct error *err);
/* Both return the request afterwards. With wait, approving lasts until the outcome is known. */
MUST_USE json_t *decide_approve(const struct cli *cli, const json_t *approval, int64_t grant_ms,
                                bool wait, struct error *err);
MUST_USE json_t *decide_deny(const struct cli *cli, const char *id, const char *reason,
                             struct error *err);
/* Says on stderr how it stands. */
void decide_report(const json_t *approval);
bool decide_state_is(const json_t *approval, const char *state);

MUST_USE bool approvals_watch_run(struct cli *cli, struct error *err);
