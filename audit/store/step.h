/* What waits to be committed, packed into a buffer. These bytes never reach the disk. */
#pragma once

#include "base/buf.h"

enum step_type {
	STEP_RECORD, /* name is its kind, body its members */
	STEP_PUT,    /* name is the table, a NUL and the key */
	STEP_DELETE,
	STEP_ADOPT, /* takes the mark off a backup */
	STEP_META,  /* name is a key of the meta table */
	STEP_PRUNE, /* takes some archived records out */
};

struct step {
	enum step_type type;
	int64_t time;
	struct slice name;
	struct slice body;
};

void step_add(struct buf *steps, const struct step *step);
/* Takes the next one off *rest. */
bool step_next(struct slice *rest, struct step *step);

/* Appends the key under which a state table's entry is stored. */
void state_key(struct buf *out, const char *table, struct slice key);
