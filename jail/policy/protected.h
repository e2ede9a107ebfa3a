/* What no jail may mount: gatelatch's own state, and the gateway's config and credentials. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define REASON_PROTECTED "protected_path"

struct openclaw;

struct protected_path {
	char *pattern;
	const char *what;
};

/* A protected path, or a folder above one. */
struct protected_inode {
	dev_t device;
	ino_t number;
	size_t path; /* its index */
};

/* Start it zeroed. */
struct protected_set {
	struct protected_path *paths;
	size_t count;
	struct protected_inode *inodes;
	size_t inode_count;
};

/* path may be NULL. what is kept, and names it in a refusal. */
void protected_add(struct protected_set *set, const char *path, const char *what);
/* The secrets in an OpenClaw state folder. Workspaces, which live beside them, stay mountable. */
void protected_add_openclaw(struct protected_set *set, const char *folder);
/* An OpenClaw config file, its backups, and the secrets beside it. */
void protected_add_openclaw_config(struct protected_set *set, const char *file);
/* The files that such a config includes, or takes secrets from. */
void protected_add_openclaw_files(struct protected_set *set, const struct openclaw *oc);
void protected_free(struct protected_set *set);

/*
 * Refuses a source, which has no symlink in it, that holds a protected path or lies within one.
 * hidden names the entries at its top that the jail will not see; it ends with NULL, or is NULL.
 */
MUST_USE bool protected_check(const struct protected_set *set, const char *source,
                              const char *const *hidden, struct error *err);
/* The same, and also when source is a bind mount or hard link of one. Add nothing after this. */
MUST_USE bool protected_check_aliases(struct protected_set *set, const char *source,
                                      const char *const *hidden, struct error *err);
