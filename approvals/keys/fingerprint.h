/* The short name of an approver's key, of whatever kind. */
#pragma once

#include "base/buf.h"

/* Appends the hash of key, as `ssh-keygen -l` writes one. */
void key_fingerprint(struct buf *out, struct slice key);
