/*
 * Putting the gateway's keys where it has written their placeholders. That is only where a server
 * reads a key. Anywhere else, the gateway could have the server publish it.
 *
 * keys is what the core gives for one request: a line of PLACE PLACEHOLDER KEY for each, where
 * PLACE is header, path or frame. Each function appends its result to out.
 */
#pragma once

#include "base/mask.h"

/* In the headers that APIs take a key in. */
void swap_headers(struct buf *out, struct slice head, struct slice keys);
/* After the first /bot, as Telegram has it. */
void swap_target(struct buf *out, struct slice target, struct slice keys);
/* In Discord's IDENTIFY and RESUME. False, with nothing appended, for any other message. */
bool swap_message(struct buf *out, struct slice message, struct slice keys);

void swap_mask_all(struct masker *masker, struct slice keys);
