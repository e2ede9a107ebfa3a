/*
 * What OpenClaw can do, as policies/openclaw.yaml and a policy's `catalog` describe it. Text and
 * lists are borrowed from those trees; a list is a node for node_count and list_text, or NULL.
 */
#pragma once

#include "base/json.h"
#include "base/yaml.h"
#include "policies/verdict.h"

#define EFFECTS_MAX 64
#define EFFECT_NAME_MAX 31
#define GROUP_EFFECTS 4

/* What the resource of an effect's scope names. */
enum per {
	PER_NOTHING,
	PER_AGENT,
	PER_FILE, /* AGENT/FILE */
	PER_PATH, /* in the config */
};

struct effect {
	struct slice name;  /* terminated */
	struct slice scope; /* terminated */
	const char *about;
	enum per per;
	bool read;
	size_t index;
};

struct effect_list {
	const struct effect *items[GROUP_EFFECTS];
	size_t count;
};

/* What follows when a param is present, or has some value. */
struct when {
	const struct node *params;
	const struct node *is, *is_not, *like;
	const struct node *with, *without;
	const struct node *setting; /* a member whose key is a path in the config */
	const struct node *answer;  /* a member whose key is a method, with a path in its answer */
	bool or_null;

	struct effect_list effects;
	struct effect_list instead;
	unsigned native;
	bool any_agent;
	bool turn;
	bool later_turn;
};

struct shape {
	const char *name;
	const struct node *params; /* all that may be present; NULL for any */
	struct when *cases;
	size_t count;
};

enum config_write {
	WRITES_NO_CONFIG,
	WRITES_PATCH,
	WRITES_WHOLE,
};

/* Methods, events, commands, routes or config paths that are treated alike. */
struct group {
	const struct node *names;
	struct effect_list effects;
	unsigned native;
	bool turn;

	/* Which params say whose it is. */
	const struct node *agent, *session, *related, *file, *job;
	bool default_agent; /* if none does; otherwise it could be any agent's */
	bool opens;         /* it makes a session that does not exist yet, as any turn does */

	struct shape own;
	const struct shape *shape;
	const char *shape_at;
	const struct shape *job_shape;
	enum config_write config;
	const struct node *model, *message, *strip, *owner_params, *secrets, *bulk;
	const char *appended; /* an object whose strings the gateway adds to the message */
	const char *speaker;  /* the param that says whose words `speech` holds */
	const struct node *speech;
	const struct node *first_turn; /* with only these params, its message can go as chat.send */
	const char *why_denied;
	bool acknowledge; /* it is answered with {ok: true}, and not sent */

	/* How to filter an answer or an event. */
	bool filtered;
	const struct node *entries, *hide, *chat_only, *host_only;
	const struct node *search; /* params with which even a filtered answer tells too much */
	const struct node *replay; /* where an answer to a repeated call names its session */
	const char *owner;

	/* For a config path: the effect of a patch that names nothing else. */
	struct effect_list instead;

	/* For a command. */
	const char *use;
	bool inline_too;
	bool slashless;

	/* For a call that only stops things: a map of all that its params may hold. */
	const struct node *only;

	/* For what sends commands to nodes: their patterns, or the params with one and its own. */
	const struct node *sends, *sends_named, *sends_with;
	const struct node *adds; /* the members that the gateway may add to those params */
	const char *trial;       /* the member that is true in a command that does not count */
	int64_t times;           /* how many commands one call sends, at most */

	/* For a route. */
	bool page;
	bool of_ui; /* it moves with the Control UI's base path, as any page does */
	enum cookie_use cookie;
	bool by_link; /* it shows a chat's content to whoever has its link */
	bool webhook;
	int64_t port;       /* of a webhook's own listener, or 0 */
	const char *ticket; /* for a method too, whose answer has such a link */
	const struct node *ticket_params;
	bool wrapped;       /* its tickets are gatelatch's own */
	bool session_roots; /* a session in its query decides which files it serves */
};

struct named {
	struct slice name; /* terminated */
	const struct group *group;
};

/* Names in the file's order, with a hash table over them. */
struct index {
	struct named *items;
	size_t count;
	uint32_t *slots; /* an item's position plus one, or 0 */
	size_t mask;
};

struct catalog {
	struct node *shipped[3];
	const struct node *params, *added_params; /* the shipped section, and the policy's */
	struct effect effects[EFFECTS_MAX];
	const char *effect_names[EFFECTS_MAX + 1];
	size_t effect_count;
	struct index methods, events, commands, routes, config_paths, stops, node_commands;
	const struct node *runtimes, *short_prompts;

	/* The effects that the code itself asks for. */
	const struct effect *owner, *escape, *secrets, *unguard, *chat_read, *persona, *shell,
	    *host_read;

	struct shape **shapes;
	size_t shape_count;
	struct group **groups;
	size_t group_count;
};

/* The shipped catalog. */
MUST_USE struct catalog *catalog_open(struct error *err);
/* Adds what node, which may be NULL and must outlive the catalog, describes. */
MUST_USE bool catalog_extend(struct catalog *catalog, const struct node *node, struct error *err);
void catalog_free(struct catalog *catalog);

/* Each is NULL for an unknown name. */
const struct effect *catalog_effect(const struct catalog *catalog, struct slice name);
const struct group *index_find(const struct index *index, struct slice name);
/* The name that a misspelt one was meant to be, or NULL. */
const char *index_nearest(const struct index *index, struct slice name);
/* False if the name is taken. */
MUST_USE bool index_add(struct index *index, const char *name, const struct group *group);
void index_free(struct index *index);

/* Whether a scope is one that the catalog knows, with a resource that could match something. */
MUST_USE bool catalog_check_scope(const struct catalog *catalog, struct slice text,
                                  struct error *err);

/* Checks that node is text, or a list of text. */
MUST_USE bool list_read(const struct node *node, const struct node **list, struct error *err);
const char *list_text(const struct node *list, size_t index);
bool list_has(const struct node *list, struct slice text);

/* The native scope that this release, from release_find, asks for one of the group's methods. */
unsigned group_native(const struct group *group, struct slice method, const json_t *release);
bool effects_have(const struct effect_list *list, const struct effect *effect);
/* Whether it has the effect, always or in one of its cases. */
bool group_can_have(const struct group *group, const struct effect *effect);

/* A method that the section `params` does not name takes any param. */

/* Whether params, at any depth that is listed, has one that is not. Its path goes into path. */
bool catalog_unknown_param(const struct catalog *catalog, struct slice method, struct slice params,
                           struct buf *path);
bool catalog_knows_param(const struct catalog *catalog, struct slice method, struct slice path);
/* Whether the policy lists that key of the param `at` (NULL for the top), and no release has it. */
bool catalog_adds_param(const struct catalog *catalog, struct slice method, const char *at,
                        struct slice key);

/* Whether its methods change something, whatever their params. */
bool group_changes(const struct group *group);

/* For the catalog's own files. The first `params` that is read is the shipped one. */
MUST_USE bool catalog_read_params(struct catalog *catalog, const struct node *node,
                                  struct error *err);
MUST_USE bool shape_read(const struct catalog *catalog, const struct node *node,
                         struct shape *shape, struct error *err);
MUST_USE bool group_read(const struct catalog *catalog, const struct node *node,
                         struct group *group, struct error *err);
