/* Records in words. The text holds whatever the record does: make it safe before showing it. */
#pragma once

#include "base/buf.h"

/* Appends what happened, on one line, leaving out the time, kind, subject, token and decision. */
void story_text(struct buf *out, struct slice record);
/* The same, with the name of the job that a call names by its id. */
void story_text_of_job(struct buf *out, struct slice record, struct slice name);
/* Goes on with what just those members say. They are separated by spaces. */
void story_add(struct buf *out, struct slice record, const char *members);
/* Appends the old and new values that the record holds, if any, as lines of a diff. */
void story_diff(struct buf *out, struct slice record);

/* Whether it is an allowed call that only read. */
bool story_is_read(struct slice record);
/* Appends the record with one more member: "story": {text, diff, repeats}. */
void story_attach(struct buf *out, struct slice record, struct slice text, int64_t repeats);
