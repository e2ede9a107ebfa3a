/* Who started each of the latest agent turns, so that the records of its tools can name them. */
#pragma once

#include "base/buf.h"

struct redactor;
struct turns;

struct turns *turns_new(struct redactor *redactor);
/* Takes NULL. */
void turns_free(struct turns *turns);

struct turn {
	const char *started_by; /* the token's subject, or such as telegram:1001 or job:NAME */
	const char *token;      /* its id; NULL if the turn did not come through gatelatch */
};

/* Copies what it is given. */
void turn_started(struct turns *turns, struct slice run, struct turn turn);

/* Borrowed until the next turn starts. Both are NULL for a run that is not known. */
struct turn turn_find(const struct turns *turns, struct slice run);
/* A record's members: run, subject and token; without a token, agent:AGENT and startedBy. */
void turn_emit(const struct turns *turns, struct buf *out, const char *run, const char *agent);
