/* The approvers' phones, through a messenger's bot. */
#pragma once

#include "notify/env.h"
#include "notify/notice.h"

struct outbox;
struct phone;

/* Copies env. */
MUST_USE struct phone *phone_open(const struct notify_env *env, struct error *err);
/* Takes NULL. */
void phone_close(struct phone *phone);

const struct outbox *phone_outbox(const struct phone *phone);
/* Queues it for each approver. link may be NULL. */
void phone_tell(struct phone *phone, const struct notice *notice, const char *link);
