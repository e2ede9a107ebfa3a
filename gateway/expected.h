/* Which commands nodes are about to be sent, by the calls under way and the tools that run. */
#pragma once

#include "gateway/gate.h"

/* Notes a tool's call under id, if the catalog says that it sends commands. Copies both. */
void expected_begin(struct gate *gate, const char *id, const struct request *request);
/* NULL ends them all. */
void expected_end(struct gate *gate, const char *id);

/*
 * Whether such a tool, or a call that is under way, has yet to send this. If so, it now counts as
 * sent. params may be absent.
 */
bool expected_take(struct gate *gate, struct slice node, struct slice command, struct slice params);
