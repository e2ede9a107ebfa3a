/* What a session has read that someone else wrote, and whom its agent has written to before. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

/* A session or a recipient is forgotten once it has not been looked up for so long. */
#define UNTRUSTED_KEPT_MS (90 * DAY_MS)

struct redactor;
struct store;

/* Appends the source, if there is one; what cannot be read counts as one. True if it is stored. */
bool untrusted_source(struct store *store, const char *agent, const char *session, struct buf *out);
/* For a session that has none stored: all that came after the first source may be its doing. */
void untrusted_note(struct store *store, struct redactor *redactor, const char *agent,
                    const char *session, const char *source);
void untrusted_forget(struct store *store, const char *agent, const char *session);

bool recipient_is_known(struct store *store, const char *agent, const char *recipient);
void recipient_note(struct store *store, const char *agent, const char *recipient);

void untrusted_prune(struct store *store, int64_t now);
