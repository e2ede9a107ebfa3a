/* The readers of gatelatch.yaml's sections, for config.c. Each takes a NULL node. */
#pragma once

#include "policies/config.h"

typedef bool section_fn(struct config *config, const struct node *node, struct error *err);

section_fn config_read_upstream, config_read_listen, config_read_console;
section_fn config_read_users, config_read_sockets, config_read_credentials;

/* Replaces *out with the path that node names, if any; a relative one is in the state folder. */
MUST_USE bool config_read_path(const struct config *config, const struct node *node, char **out,
                               struct error *err);

void listener_config_free(struct listener_config *listener);
