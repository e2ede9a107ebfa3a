/* The P-256 keys that sign tokens. They share one PEM file, newest first. */
#pragma once

#include "base/buf.h"
#include "base/json.h"

#define KEYS_MAX 16

struct signing_key {
	char id[44]; /* its RFC 7638 thumbprint */
	json_t *jwk; /* the public half */
	struct buf private_pem;
	struct buf public_pem;
};

/* Owns all that it points to. keys[0] signs; the others only verify. */
struct keyring {
	char *path;
	struct signing_key keys[KEYS_MAX];
	size_t count;
};

typedef bool key_needed_fn(const void *ctx, const struct signing_key *key);

/* Makes the state folder's first key, unless it has one. */
MUST_USE bool keyring_create(const char *home, struct error *err);
/* ring starts zeroed, and must be freed even after a failure. */
MUST_USE bool keyring_load(struct keyring *ring, const char *home, struct error *err);
void keyring_free(struct keyring *ring);

/* Borrowed until the next rotation; NULL if there is none. */
const struct signing_key *keyring_find(const struct keyring *ring, const char *id);

/* Puts a new key first, and destroys those no longer needed. On failure nothing changes. */
MUST_USE bool keyring_rotate(struct keyring *ring, key_needed_fn *needed, const void *ctx,
                             struct error *err);
