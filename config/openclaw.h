/* OpenClaw's own config, found and read as its gateway would. */
#pragma once

#include <sys/types.h>

#include "base/json_path.h"
#include "config/secret.h"

#define OPENCLAW_MAX_FILE ((size_t)8 << 20)
#define OPENCLAW_PORT 18789

/* A new text for the config's file, or for one that it includes. */
struct openclaw_draft {
	const char *path; /* real */
	struct slice text;
};

/* Owns its members. */
struct openclaw {
	char *path;      /* absolute */
	char *state;     /* OpenClaw's state folder */
	char *user_home; /* what ~ means to the gateway */
	uid_t owner;
	struct buf text;                    /* the file, byte for byte */
	json_t *config;                     /* with each $include resolved */
	json_t *includes;                   /* the paths of those files */
	json_t *dotenv;                     /* the variables in the state folder's .env */
	const struct openclaw_draft *draft; /* only while it is being parsed */
};

/* The absolute path of flag, else of where OpenClaw would look; the caller frees it. */
MUST_USE char *openclaw_find(const char *flag);

/* err->errnum is ENOENT if there is no such file. */
MUST_USE struct openclaw *openclaw_load(const char *path, struct error *err);
/* The same, as if the file held text. */
MUST_USE struct openclaw *openclaw_parse(const char *path, struct slice text, struct error *err);
/* The same, with its folders given and no owner, so that it looks up no user. */
MUST_USE struct openclaw *openclaw_parse_at(const char *path, struct slice text, const char *state,
                                            const char *user_home, struct error *err);
/* A new one, as oc would be with that draft saved. */
MUST_USE struct openclaw *openclaw_with(const struct openclaw *oc,
                                        const struct openclaw_draft *draft, struct error *err);
/* For CLEANUP. */
void openclaw_cleanup(struct openclaw **oc);

/* path, with home for a leading ~; the caller frees it. */
MUST_USE char *openclaw_expand_home(const char *home, const char *path);
/* A path from the config, made absolute; the caller frees it. */
MUST_USE char *openclaw_path(const struct openclaw *oc, const char *written);

/* A new array of the further files that the config leads to: includes, and files of secrets. */
MUST_USE json_t *openclaw_files(const struct openclaw *oc);

/* A new object of a config's agents by id, which 2026.7 keeps as a list. */
MUST_USE json_t *openclaw_agents(const json_t *config);

/* Where the gateway listens. oc may be NULL. */
unsigned openclaw_port(const struct openclaw *oc);

/* Where a gateway's secret is kept, from the nearest to the furthest from its config. */
enum secret_place {
	PLACE_CONFIG,  /* written out in gateway.auth */
	PLACE_FILE,    /* in a file that the config leads to */
	PLACE_PROCESS, /* in this process's environment, which a later one may lack */
};

/* Like secret_read. oc may be NULL, which leaves the environment; so may place. */
MUST_USE bool openclaw_secret(const struct openclaw *oc, struct secret *out,
                              enum secret_place *place, struct error *err);
