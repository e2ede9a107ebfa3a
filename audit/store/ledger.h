/* Turns steps into one transaction: records, their tree and index, state, and a signed head. */
#pragma once

#include "audit/store/tree.h"
#include "base/clock.h"

#define GATEWAY_SIZE 64

/* Belongs to the writer's thread. Set the first four members, and zero the rest. */
struct ledger {
	struct db *db;
	struct signer *signer;
	const char *gateway;
	const struct log_key *former; /* what signed the head, if the signer did not */

	struct frontier frontier; /* as committed */
	bool loaded;
	bool changed_state; /* the last commit held more than records */
	uint64_t kept;      /* the size of the last checkpoint that was kept for good */
	int64_t stamp_time;
	struct time_text stamp;
	struct buf scratch;
};

/* Refuses a tree that the signer did not sign, so that a forgery is never signed over. */
MUST_USE bool ledger_load(struct ledger *ledger, struct error *err);
/* keep also files the new head among the checkpoints. */
MUST_USE bool ledger_commit(struct ledger *ledger, struct slice steps, bool keep,
                            struct error *err);
void ledger_free(struct ledger *ledger);

static inline bool
ledger_has_unkept(const struct ledger *ledger)
{
	return ledger->kept != ledger->frontier.size;
}
