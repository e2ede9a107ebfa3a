/* The readers of gatelatch.yaml's sections, for config.c. Each takes a NULL node. */
#pragma once

#include "config/config.h"

#define TLS_KEY "gatelatch's TLS key"

typedef bool section_fn(struct config *config, const struct node *node, struct error *err);

section_fn config_read_upstream, config_read_listen, config_read_console;
section_fn config_read_users, config_read_sockets, config_read_credentials;
section_fn config_read_syslog, config_read_notifications;

/* Takes path, adds it to config->paths, and returns it. secret is as in struct config_path. */
const char *config_declare_path(struct config *config, char *path, const char *secret);
/* The same for the path that node names, if any. A relative one is in the state folder. */
MUST_USE bool config_read_path(struct config *config, const struct node *node, const char *secret,
                               const char **out, struct error *err);

void outputs_free(struct config *config);
void listener_config_free(struct listener_config *listener);
