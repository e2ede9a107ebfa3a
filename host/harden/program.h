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

/* Has node take the plugin's files out of the workspaces. notes gets a line for each one renamed.
 */
MUST_USE bool program_leave_workspaces(const struct openclaw *oc, struct buf *notes,
                                       struct error *err);
