/* Who started each of the latest agent turns, so that the records of its tools can name them. */
#pragma once

#include "base/buf.h"

struct redactor;
struct turns;

struct turns *turns_new(struct redactor *redactor);
/* Takes NULL. */
void turns_free(struct turns *turns);

/* Copies what it is given. */
void turn_started(struct turns *turns, struct slice run, const char *subject, const char *token);

/* Borrowed until the next turn starts. */
struct turn {
	const char *subject;
	const char *token; /* its id */
};

/* Both are NULL for a run that did not come through gatelatch. */
struct turn turn_find(const struct turns *turns, struct slice run);
/* A record's members: run, subject and token. The subject of an unknown run is agent:AGENT. */
void turn_emit(const struct turns *turns, struct buf *out, const char *run, const char *agent);
