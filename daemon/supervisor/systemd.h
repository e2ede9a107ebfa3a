/* Telling systemd how the daemon is, as sd_notify(3) does. */
#pragma once

/* A descriptor for $NOTIFY_SOCKET, or -1. Open it before the daemon is confined. */
int systemd_open(void);
/* Does nothing with -1. */
void systemd_tell(int fd, const char *state);
