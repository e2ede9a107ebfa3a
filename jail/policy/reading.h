/* What the files that read a jail policy share. */
#pragma once

#include "jail/policy.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Like node_text, but refuses an empty item. */
MUST_USE bool jail_read_text(const struct node *node, const char **out, struct error *err);
/* Adds to the list in *out, or makes one. list may be NULL. */
MUST_USE bool jail_read_texts(const struct node *list, const char ***out, struct error *err);

/* Lays a layer's mounts over those of the earlier ones. folder is as for jail_policy_parse. */
MUST_USE bool jail_read_filesystem(struct jail_policy *policy, const struct node *node,
                                   const char *folder, struct error *err);
void jail_mounts_free(struct jail_policy *policy);
