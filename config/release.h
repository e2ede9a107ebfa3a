/*
 * The releases of OpenClaw that gatelatch knows, and how each differs from the newest. That is
 * data, in plugin/releases.json; docs/reference/catalog.md explains its keys.
 */
#pragma once

#include "base/json_path.h"

/*
 * Its differences, which last as long as the process. NULL for a release that is not known, which
 * is treated as the newest.
 */
const json_t *release_find(struct slice name);
/* Refuses a release that is older than all of them. */
MUST_USE bool release_check(struct slice name, struct error *err);
const char *release_newest(void);
/* Whether one of them puts a file with this SHA-256 into a new workspace. */
bool release_has_template(const char *hash);

/* What a gateway's hello-ok says that it is; absent unless that looks like a release's name. */
struct slice release_in_hello(struct slice hello);
