/* Checking the index against the records. upkeep.c also rebuilds it, for audit/store.h. */
#pragma once

#include <stdatomic.h>

#include "audit/store.h"

/* Set the first two members, and zero the rest. */
struct index_check {
	struct store *store;
	uint64_t size;
	atomic_bool cancelled;

	bool ok;
	uint64_t first_bad; /* the first record that a search could miss */
	struct error err;
};

/* A thread's main function; ctx is the index_check. */
void *index_check_run(void *ctx);
