/* gatelatch.yaml: where the daemon listens, which gateway it fronts, and who may do what. */
#pragma once

#include "base/yaml.h"
#include "config/credentials.h"
#include "config/endpoint.h"
#include "config/outputs.h"
#include "config/secret.h"

#define DEFAULT_UPSTREAM "ws://127.0.0.1:18789"
#define DEFAULT_LISTEN "127.0.0.1:18600"
#define DEFAULT_CONSOLE "127.0.0.1:18601"
#define POLICY_FILE "policy.yaml"

/* What the config lets a Unix user do. */
enum right {
	RIGHT_ANY = 0,          /* the handler decides */
	RIGHT_ADMIN = 1 << 0,   /* mint and revoke tokens, stop jails, reload */
	RIGHT_APPROVE = 1 << 1, /* see held requests and decide them */
	RIGHT_AUDIT = 1 << 2,   /* read the log */
	RIGHT_AGENT = 1 << 3,   /* ask and report: the ops of the agent socket, and only those */
};

struct listener_config {
	struct endpoint endpoint;
	const char *certificate; /* with key, or both NULL for plain HTTP */
	const char *key;
	/* Accepted besides the listener's own. Each list is in lower case, and ends with NULL. */
	const char **origins;
	const char **hosts;
};

/* Rights of a user, or of all whose primary group this is. */
struct config_grant {
	bool group;
	id_t id;
	unsigned rights;
};

/* A file or folder that gatelatch.yaml declares. Nothing else is open to the confined daemon. */
struct config_path {
	char *path;
	const char *secret; /* what it holds, for a message; NULL if a jail may see it */
};

/* Owns all that it points to. Paths are absolute, and belong to `paths`. */
struct config {
	char *home;
	struct node *root; /* holds the text that the rest borrows */
	struct config_path *paths;
	size_t path_count;
	bool confined;

	struct {
		const char *url;
		struct endpoint endpoint;
		struct secret_source secret; /* read it with secret_read */
		const char *openclaw_config; /* NULL unless the file names it */
		bool allow_unjailed_turns;
	} upstream;

	/* Loading refuses one beyond loopback that has neither TLS nor `insecure: true`. */
	struct listener_config listen;
	struct listener_config console;

	const char *policy;
	const char *sockets; /* their folder */
	gid_t socket_group;  /* NO_GROUP unless the file names one */
	bool wait_for_all;   /* reads too wait until their record is durable */

	int64_t history_interval; /* between looks for drift; 0 if the history is off */

	struct syslog_config syslog;
	struct notifications_config notifications;

	struct {
		const char *trust; /* roots besides the system's; or NULL */
		int64_t connect_ms;
		int64_t idle_ms;
	} egress;
	struct credentials credentials;

	struct config_grant *grants;
	size_t grant_count;
};

#define NO_GROUP ((gid_t)-1)

/* Reads gatelatch.yaml in the state folder home. Looks up names, so it may block. */
MUST_USE struct config *config_load(const char *home, struct error *err);
/* The same, from the file's text. */
MUST_USE struct config *config_parse(const char *home, struct slice text, struct error *err);
void config_free(struct config *config);
/* For CLEANUP. */
void config_cleanup(struct config **config);

/* A socket peer's set of enum right. Never blocks. */
unsigned config_rights(const struct config *config, uid_t uid, gid_t gid);
/* A login name or a uid. It may block. */
MUST_USE bool config_find_user(const char *name, uid_t *uid);
