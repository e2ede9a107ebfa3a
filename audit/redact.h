/*
 * Taking secrets and bulk out of JSON before it is recorded. A secret becomes "[redacted:HASH]",
 * keyed so that it cannot be guessed from the log, yet equal secrets can be recognised. A large
 * value becomes "[omitted:SIZE:sha256:HEX]". A redactor belongs to one thread.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define REDACTED_PREFIX "[redacted:"
#define OMITTED_PREFIX "[omitted:"

struct redactor;

/* Reads the key that store_create made. */
MUST_USE struct redactor *redactor_open(const char *home, struct error *err);
void redactor_close(struct redactor *redactor);

/* Copies a value, such as the gateway's token, to be replaced wherever it appears. */
void redactor_know(struct redactor *redactor, struct slice secret);
/* learn is called before each value is redacted, to make new secrets known in time. Or NULL. */
void redactor_before_use(struct redactor *redactor, void (*learn)(void *ctx), void *ctx);

/* found gets each secret but the known values, with its mark, until it is set to NULL. */
void redactor_on_secret(struct redactor *redactor,
                        void (*found)(void *ctx, struct slice mark, struct slice secret),
                        void *ctx);

/* How many bytes of a chat message are kept; SIZE_MAX, as at first, keeps it like other text. */
void redactor_keep_chat(struct redactor *redactor, size_t bytes);

/* What is known of one value. NULL stands for a zeroed one. */
struct redaction {
	/* Dotted paths of further secrets, separated by spaces, or NULL. '*' is any key or item. */
	const char *secrets;
	bool chat;      /* its `message`, `text` and the like are chat */
	bool whole;     /* omit nothing for its size, as for a preview */
	bool versioned; /* its `content` becomes a version, so a long one is left to the history */
};

/*
 * Appends json, which has passed scan_check, on one line and without its secrets: strings under
 * a secret's name, the given paths, known values, JWTs, and passwords in URLs. The JSON5 in a
 * top-level `raw` is parsed, treated alike and written as JSON in a string. Only that allocates.
 */
void redact_json(struct redactor *redactor, struct buf *out, struct slice json,
                 const struct redaction *how);

/* As a member, like emit_raw and emit_slice: an absent value leaves it out. */
void redact_emit(struct redactor *redactor, struct buf *out, const char *key, struct slice json,
                 const struct redaction *how);
/* The member `params`; and `versioned`, if it is. */
void redact_emit_params(struct redactor *redactor, struct buf *out, struct slice json,
                        const struct redaction *how);
void redact_emit_text(struct redactor *redactor, struct buf *out, const char *key,
                      struct slice text);

/* Appends plain text, whole and unquoted, without known values, JWTs and passwords in URLs. */
void redact_text(struct redactor *redactor, struct buf *out, struct slice text);

/* Appends what stands for this secret in the log, without quotes. */
void redact_secret(struct redactor *redactor, struct buf *out, struct slice secret);
/* How many bytes of secrets it has replaced since it was opened. */
size_t redactor_hidden(const struct redactor *redactor);

/* Whether a key such as apiKey, botToken or OPENAI_API_KEY names a secret. */
bool redact_is_secret_name(struct slice key);
