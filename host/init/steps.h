/* The steps of `init`: finding the gateway, writing the config, and checking one that is kept. */
#pragma once

#include "config/config.h"
#include "host/init.h"

/* In the state folder. */
#define SECRET_COPY "keys/upstream.secret"

/* The gateway, as the flags and this machine describe it. */
struct found {
	char *url;
	char *openclaw_path; /* NULL if there is none to name */
	char *secret_file;   /* NULL if the secret is read through openclaw_path */
	struct secret secret;
	bool copy;            /* the secret cannot be read again, so secret_file is ours to write */
	struct error problem; /* why there is no secret */
};

/* Start with a zeroed found, and end it with found_free. */
MUST_USE bool init_find(const struct init_options *options, struct found *found, struct error *err);
void found_free(struct found *found);
/* The secret in options->secret_file, which may be a pipe. */
MUST_USE bool init_read_secret(const struct init_options *options, struct secret *out,
                               struct error *err);

/* The config for what was found, which is written unless this is a dry run. */
MUST_USE struct config *init_write(const struct init_options *options, const struct found *found,
                                   struct error *err);

/* The config that exists, unless a flag asks for something else. */
MUST_USE struct config *init_keep(const struct init_options *options, struct error *err);
