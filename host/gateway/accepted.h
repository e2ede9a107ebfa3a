/*
 * Which of its needs the gateway may have. It can write its own config, so that is trusted only as
 * it stood before the gateway ran. What it names later waits for `gatelatch gateway accept`.
 */
#pragma once

#include "host/site.h"

/* Where this is kept, which the gateway must not reach. The caller frees it. */
MUST_USE char *accepted_folder(const struct site *site);

/* Whether an earlier gateway may have added to its needs. If not, begin by accepting them all. */
bool accepted_exist(const char *folder);
MUST_USE bool accepted_begin(const char *folder, json_t *needs, struct error *err);
/* A new object: those of needs that are accepted. It notes the rest for gateway_asked. */
MUST_USE json_t *accepted_among(const char *folder, json_t *needs, struct error *err);
/* Once no gateway runs and all needs are accepted: the config is the operator's again. */
void accepted_end(const char *folder);
