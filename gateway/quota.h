/* Records that count against a subject's `logMb`, so that no one party can fill the log. */
#pragma once

#include "gateway/throttle.h"

/* Ask before each action. Its refusal is only counted, like a stranger's. */
MUST_USE bool quota_has_room(struct throttle *throttle, const char *subject, struct error *err);

/* store_append and store_commit of one record. Neither refuses for the quota's sake. */
bool quota_append(struct throttle *throttle, const char *subject, const char *kind,
                  struct slice members);
void quota_commit(struct throttle *throttle, const char *subject, const char *kind,
                  struct slice members, change_done_fn *done, void *ctx);
/* For what has already happened: it waits out a failing disk, and no one waits for it. */
void quota_persist(struct throttle *throttle, const char *subject, const char *kind,
                   struct slice members);
