/*
 * What policy_decide lacks, being pure: the facts. The judge supplies those at hand, fetches the
 * others from the gateway, and decides again. It admits, records and sends nothing; call.c does.
 */
#pragma once

#include "approvals/approvals.h"

/* Borrows what it points to. */
struct judge {
	const struct loop *loop;
	const struct config *config;
	const struct policy *policy;
	const struct tokens *tokens;
	struct upstream *upstream;
	bool plugin_active; /* the plugin is loaded in a running gateway, and gates its tools */
	bool hardened;      /* as it was last seen */
	uint64_t looked_in_turn;
};

/* The facts at hand. End them with facts_free. */
struct facts judge_facts(struct judge *judge);
/* policy_decide on those alone, so the verdict may want a fact. */
void judge_at_once(struct judge *judge, const struct request *request, struct verdict *verdict);

/* One attempt at a decision: policy_decide, or a function that ends in it. */
typedef void judge_fn(void *ctx, const struct policy *policy, const struct facts *facts,
                      struct verdict *verdict);

/* Decides until no fact is wanted, then calls done exactly once, now or later. Both get ctx. */
void judge_with(struct judge *judge, judge_fn *decide, judged_fn *done, void *ctx);

/* The same for a request, which it copies. */
void judge_request(struct judge *judge, const struct request *request, judged_fn *done, void *ctx);
