/* A message as the gateway reads it when it looks for commands. */
#pragma once

#include "base/buf.h"

/* What JavaScript's trim and \s take for space. */
bool words_is_space(uint32_t c);

/*
 * Appends text in lower case and without controls. Each kind of space becomes ' ', and any other
 * character beyond ASCII becomes '?'. The functions below take such text.
 */
void words_fold(struct buf *out, struct slice text);

/* Takes the next word off *rest. It is empty at the end. */
struct slice words_next(struct slice *rest);

/* What follows any "[...]" at the start, which the gateway takes for a channel's envelope. */
struct slice words_unwrap(struct slice text);

/* The name in "/name", "/name:args" or "/name@bot". Absent for other words, such as a path. */
struct slice words_command(struct slice word);

/*
 * The name that text, which follows a slash, starts with. A further slash ends it and is kept.
 * Names beyond ASCII have several spellings, so they are all "?".
 */
struct slice words_directive(struct slice text);
