/* Putting a changed policy file in force. */
#pragma once

#include "daemon/daemon.h"

/* Loads the file again, with a record. On failure the old policy stays in force. */
bool daemon_reload(struct daemon *daemon, struct error *err);
/* A record of the policy that is in force. problem may be NULL. */
void daemon_record_policy(struct daemon *daemon, const char *event, const char *problem);
