/* Finding records as a person expects to: ignoring case, and by the words that a page shows. */
#pragma once

#include "base/buf.h"

/* Start it zeroed; then it finds every record. */
struct search {
	struct buf wanted;
	struct buf escaped; /* the same, as a record's JSON spells it */
	struct buf scratch;
};

void search_for(struct search *search, struct slice text);
bool search_finds(struct search *search, struct slice record);
void search_free(struct search *search);
