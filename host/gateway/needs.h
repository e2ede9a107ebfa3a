/*
 * What the gateway's config and command need from outside its jail. It is an object whose keys are
 *
 *   rw PATH, ro PATH   a real path; the value lists its other spellings
 *   link PATH          one that gives nothing: it leads nowhere yet, or by a link that is not
 * trusted host NAME          a public service that OpenClaw knows by heart server HOST:PORT   one
 * whose URL the config has, which may be private
 */
#pragma once

#include "config/openclaw.h"

/* Each is a new reference. */
MUST_USE json_t *needs_find(const struct openclaw *oc, const char *const *command);
MUST_USE json_t *needs_agents(const struct openclaw *oc);
/* The real paths that may be an agent's workspace. */
MUST_USE json_t *needs_workspaces(const struct openclaw *oc, const char *agent);
/* list has paths, as a config would spell them. */
void needs_add_readable(json_t *needs, const struct openclaw *oc, const json_t *list);
/* hosts.c */
void needs_add_hosts(json_t *needs, const struct openclaw *oc);

/* What follows the kind in a key, or NULL if that is of another kind. */
const char *need_of(const char *key, const char *kind);
/* Whether a need of this kind is path, or a folder above it. */
bool needs_cover(json_t *needs, const char *kind, const char *path);

/* The real path of a program, by PATH if it has no slash; or NULL. The caller frees it. */
MUST_USE char *program_find(const char *name);
