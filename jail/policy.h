/* A jail policy (docs/reference/jail.md): what exists in a jail, and how much it may use. */
#pragma once

#include "base/buf.h"
#include "base/yaml.h"
#include "egress/rules.h"

#define JAIL_POLICY_LAYERS 3

enum mount_mode {
	MOUNT_RO,
	MOUNT_RW,
	MOUNT_SUBFOLDERS, /* read-only, with writable subfolders */
	MOUNT_GUARDED,    /* writable, but for some names at its top, present or not */
	MOUNT_SCRATCH,    /* has no source, and is gone at exit */
};

struct jail_mount {
	char *target; /* absolute and normal, like source */
	char *source;
	enum mount_mode mode;
	bool optional;
	bool of_base;         /* an overlay may replace it */
	const char **aliases; /* further paths, which are links to target */
	/* Names at its top: */
	const char **except;  /* read-only */
	const char **folders; /* only a folder may have one of these */
	const char **hidden;  /* folders that look empty */
};

enum resource {
	RESOURCE_MEMORY, /* MiB */
	RESOURCE_PROCESSES,
	RESOURCE_CPU,  /* thousandths of a core */
	RESOURCE_DISK, /* MiB */
	RESOURCE_SECONDS,
	RESOURCE_COUNT,
};

/* Owns all that it points to. Each list of strings ends with NULL, and is never NULL itself. */
struct jail_policy {
	struct node *layers[JAIL_POLICY_LAYERS]; /* the base, then its overlays */
	size_t layer_count;
	struct buf text; /* as they were read, for the hash */
	char *name;

	const char **command;
	struct jail_mount *mounts;
	size_t mount_count;
	bool loopback;
	struct egress_rules allow;
	const char **storage;              /* names in gatelatch.yaml */
	int64_t resources[RESOURCE_COUNT]; /* 0 where the policy sets none */
	const char *workdir;               /* or NULL */
	const char **inherited;            /* names of variables; '*' matches any run of bytes */
	const struct node *environment[JAIL_POLICY_LAYERS]; /* maps of texts, or NULL */
	int64_t idle; /* ms after which an unused held jail is released; 0 for never */
	int64_t landlock_abi;
	bool vm; /* isolation: vm */
	bool unrecorded;
};

/* Each ends with NULL. */
extern const char *const resource_names[];
extern const char *const mount_mode_names[];

/* A file, or a shipped policy by its name; NULL is the default one. */
MUST_USE struct jail_policy *jail_policy_load(const char *file_or_name, struct error *err);
/* The name of each shipped policy in turn, and then NULL. */
const char *jail_policy_shipped(size_t index);
/* Relative sources start at folder, which is absolute; or at the working folder if that is NULL. */
MUST_USE struct jail_policy *jail_policy_parse(const char *name, struct slice text,
                                               const char *folder, struct error *err);
/* Lays another policy over it. Lists and maps add up; for the rest, the overlay wins. */
MUST_USE bool jail_policy_overlay(struct jail_policy *policy, const char *name, struct slice text,
                                  struct error *err);
void jail_policy_free(struct jail_policy *policy);
/* For CLEANUP. */
void jail_policy_cleanup(struct jail_policy **policy);

/* The innermost mount that holds a normal path, or NULL. */
const struct jail_mount *jail_policy_mount_at(const struct jail_policy *policy, const char *path);
/* Whether a MOUNT_SUBFOLDERS mount makes the subfolder of this name writable. */
bool jail_mount_opens(const struct jail_mount *mount, const char *subfolder);
/* Whether a MOUNT_GUARDED mount keeps this name at its top read-only, or for a folder alone. */
bool jail_mount_keeps(const struct jail_mount *mount, const char *name);
bool jail_mount_wants_folder(const struct jail_mount *mount, const char *name);
/* Whether any mount is MOUNT_GUARDED. */
bool jail_policy_guards(const struct jail_policy *policy);
/* Whether the launcher's variable of this name goes in. */
bool jail_policy_inherits(const struct jail_policy *policy, struct slice name);
