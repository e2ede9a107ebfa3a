/* The inside of a redactor. */
#pragma once

#include "audit/redact.h"

struct redactor {
	struct buf key;
	struct buf *known;
	size_t known_count;
	size_t chat_bytes;
	size_t hidden;
	struct buf decoded; /* scratch: a string without its escapes */
	struct buf cleaned; /* scratch: the same without its secrets */
};

/* Appends the keyed hash of a value, in hex. */
void redactor_hash(const struct redactor *redactor, struct buf *out, struct slice value);
