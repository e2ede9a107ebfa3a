/* The inside of a redactor. */
#pragma once

#include "audit/redact.h"

struct redactor {
	struct buf key;
	struct buf *known;
	size_t known_count;
	void (*learn)(void *ctx);
	void *learn_ctx;
	void (*found)(void *ctx, struct slice mark, struct slice secret);
	void *found_ctx;
	size_t chat_bytes;
	size_t hidden;
	struct buf decoded; /* scratch: a string without its escapes */
	struct buf cleaned; /* scratch: the same without its secrets */
};

void redactor_learn(struct redactor *redactor);
/* redact_text, for one of the many strings of a value. */
void redactor_clean(struct redactor *redactor, struct buf *out, struct slice text);
/* Appends the keyed hash of a value, in hex. */
void redactor_hash(const struct redactor *redactor, struct buf *out, struct slice value);
