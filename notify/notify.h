/* Telling people, through the webhooks and the bot in gatelatch.yaml. */
#pragma once

#include "notify/env.h"
#include "notify/notice.h"

struct notify;

MUST_USE struct notify *notify_open(const struct notify_env *env, struct error *err);
/* Takes NULL. */
void notify_close(struct notify *notify);

/* Queues it for the phone, and each webhook that wants it. Never blocks, and takes NULL. */
void notify_send(struct notify *notify, const struct notice *notice);
