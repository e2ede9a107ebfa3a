/*
 * A program outside saves the config as a draft beside it, and then renames that. The gateway must
 * not get hold of such a draft, so it may not touch a new file there that it did not make.
 */
#pragma once

#include "base/json.h"

/* Start it as drafts_new. */
struct drafts {
	int64_t since; /* an older file is no draft */
	json_t *own;   /* the paths that the gateway has made, as keys */
};

MUST_USE struct drafts drafts_new(void);
/* path is at the top of the state folder, and the gateway is about to change or make it. */
bool drafts_claim(struct drafts *drafts, const char *path);
