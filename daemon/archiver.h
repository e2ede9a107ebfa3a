/* Archives old records, when they are due or an admin asks, on a thread of its own. */
#pragma once

#include "base/alert.h"
#include "control/op.h"

struct archiver;

/* age is that at which records are due; 0 for never. Borrows the store. */
struct archiver *archiver_open(struct store *store, int64_t age, struct alerts alerts);
/* Ends the op once the records from before that time are archived. */
void archiver_ask(struct archiver *archiver, struct op *op, int64_t before);
void archiver_tick(struct archiver *archiver);
/* Stops between two steps, and fails the ops that wait. Takes NULL. */
void archiver_close(struct archiver *archiver);
