/* Signed tree heads, as C2SP's tlog-checkpoint and signed-note have them, with Ed25519. */
#pragma once

#include "audit/merkle.h"
#include "base/buf.h"

#define ORIGIN_SIZE 128
#define CHECKPOINT_MAX_LEN ((size_t)64 << 10)

/* The public half of a log's key. */
struct log_key {
	char origin[ORIGIN_SIZE];
	unsigned char bytes[32];
};

/* ORIGIN+ID+KEY, without a newline. Parsing ignores white space around it. */
void log_key_format(struct buf *out, const struct log_key *key);
MUST_USE bool log_key_parse(struct slice text, struct log_key *key, struct error *err);

struct signer;

/* Writes a new private key to path. Fails with EEXIST if there is one. */
MUST_USE bool signer_create(const char *path, struct error *err);
MUST_USE struct signer *signer_open(const char *path, const char *origin, struct error *err);
void signer_close(struct signer *signer);
const struct log_key *signer_key(const struct signer *signer);

MUST_USE bool checkpoint_sign(struct buf *out, const struct signer *signer,
                              const struct tree_head *head, struct error *err);
/* Reads a checkpoint that key has signed. Other signatures, such as a witness's, are ignored. */
MUST_USE bool checkpoint_open(struct slice text, const struct log_key *key, struct tree_head *head,
                              struct error *err);
/* Reads a checkpoint on trust. */
MUST_USE bool checkpoint_peek(struct slice text, struct tree_head *head);
