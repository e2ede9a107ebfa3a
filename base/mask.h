/*
 * Starring out secrets in bytes on their way through. Lengths are kept, and where a stream pauses
 * never depends on a secret: a caller whose words are repeated could guess it letter by letter.
 */
#pragma once

#include "base/buf.h"

/* Start it zeroed. It owns copies of the secrets, each also as JSON would escape it. */
struct masker {
	struct spelling *spellings; /* the longest first */
	size_t count;
};

/* A secret has no control character but tab. An empty one is ignored. */
void masker_add(struct masker *masker, struct slice secret);
void masker_wipe(struct masker *masker);

void mask_bytes(const struct masker *masker, char *data, size_t len);
/* The same for JSON, which stays valid: only the inside of strings changes. */
void mask_json(const struct masker *masker, char *data, size_t len);

/* Start it zeroed. It holds the end of the text so far, which a secret may have begun. */
struct mask_stream {
	struct buf plain, masked;
	size_t passed; /* by the last call */
};

/*
 * Takes the next piece, and returns what can be passed on, valid until the next call. A line is
 * passed as soon as it ends.
 */
struct slice mask_stream_pass(struct mask_stream *stream, const struct masker *masker,
                              struct slice piece, bool last);
void mask_stream_wipe(struct mask_stream *stream);
