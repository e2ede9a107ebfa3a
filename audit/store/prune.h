/* Taking archived records out of the store, so that their pages are used again. */
#pragma once

#include "audit/store/db.h"

/* Whether any may go now. */
bool prune_is_due(struct txn *txn);
/* Takes out so few that the changes in the same commit hardly wait. */
void prune_some(struct txn *txn);
