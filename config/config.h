/* gatelatch.yaml: where the daemon listens, which gateway it fronts, and who may do what. */
#pragma once

#include "base/buf.h"
#include "base/yaml.h"
#include "config/credentials.h"
#include "config/network.h"
#include "config/outputs.h"
#include "config/storage.h"
#include "config/telegram.h"
#include "config/users.h"

#define DEFAULT_LISTEN "127.0.0.1:18600"
#define DEFAULT_CONSOLE "127.0.0.1:18601"
#define NO_PARENT_PROXY "none"
#define POLICY_FILE "policy.yaml"

/* Owns all that it points to. Paths are absolute, and belong to `paths`. */
struct config {
	char *home;
	struct node *root; /* holds the text that the rest borrows */
	struct config_paths paths;
	bool confined;

	struct upstream_config upstream;

	/* Loading refuses one beyond loopback that has neither TLS nor `insecure: true`. */
	struct listener_config listen;
	struct listener_config console;

	const char *policy;
	const char *sockets; /* their folder */
	gid_t socket_group;  /* NO_GROUP unless the file names one */
	bool wait_for_all;   /* reads too wait until their record is durable */
	int64_t archive_age; /* at which records are archived; 0 for never */

	int64_t history_interval; /* between looks for drift; 0 if the history is off */

	struct syslog_config syslog;
	struct notifications_config notifications;
	struct telegram_config telegram;

	struct {
		const char *trust; /* roots besides the system's; or NULL */
		const char *proxy; /* a company's, or NO_PARENT_PROXY; NULL for the environment's */
		const char *no_proxy;
		int64_t connect_ms;
		int64_t idle_ms;
	} egress;
	struct credentials credentials;
	struct storages storages;

	struct config_users users;
};

/* Reads gatelatch.yaml in the state folder home. Looks up names, so it may block. */
MUST_USE struct config *config_load(const char *home, struct error *err);
/* The same, from the file's text. */
MUST_USE struct config *config_parse(const char *home, struct slice text, struct error *err);
/* Appends the file's text, to be edited. */
MUST_USE bool config_text(const char *home, struct buf *out, struct error *err);
/* Replaces the file or its link's target, and keeps its mode. Refuses what would not load. */
MUST_USE bool config_save(const char *home, struct slice text, struct error *err);
/* Reads `credentials` and `storage` again, and frees the old ones. On failure they stay. */
MUST_USE bool config_reload_credentials(struct config *config, struct error *err);
void config_free(struct config *config);
/* For CLEANUP. */
void config_cleanup(struct config **config);

/* A socket peer's set of enum right. Never blocks. */
unsigned config_rights(const struct config *config, uid_t uid, gid_t gid);
