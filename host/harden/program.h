/*
 * Asking OpenClaw's own program, which is a path or a name on PATH. It runs as the owner of the
 * config, also when root asks, since it loads that user's plugins.
 */
#pragma once

#include "config/openclaw.h"

/* Such as "2026.9.6"; the caller frees it. */
MUST_USE char *program_release(const char *program, const struct openclaw *oc, struct error *err);

/* Whether it would take the file at path as oc's config. If not, err has its complaints. */
MUST_USE bool program_validate(const char *program, const struct openclaw *oc, const char *path,
                               struct error *err);

/* Has node take the plugin's files out of the workspaces. notes gets a line for each rename. */
MUST_USE bool program_leave_workspaces(const struct openclaw *oc, struct buf *notes,
                                       struct error *err);

/* Has node run one of the plugin's scripts, which reads and prints JSON. A new reference. Without
 * oc it runs as this user. */
MUST_USE json_t *program_script(const char *name, const struct openclaw *oc, const json_t *order,
                                struct error *err);
/* For the services of that config's owner, or with NULL for the system's. unit may be NULL. */
MUST_USE bool program_systemctl(const struct openclaw *owner, const char *verb, const char *unit,
                                struct error *err);

/* Root writes as the owner, so that the files are theirs and their links gain nothing. NULL ends
 * it. */
void program_write_as(const struct openclaw *owner);
