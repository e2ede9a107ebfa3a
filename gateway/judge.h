/* policy_decide, with the facts that the daemon knows and those that it must fetch. */
#pragma once

#include "approvals/approvals.h"
#include "daemon/daemon.h"

/* What the daemon knows without asking. End them with facts_free. */
struct facts judge_facts(struct daemon *daemon);
/* policy_decide on those alone, so the verdict may want a fact. */
void judge_at_once(struct daemon *daemon, const struct request *request, struct verdict *verdict);

/* One attempt at a decision: policy_decide, or a function that ends in it. */
typedef void judge_fn(void *ctx, const struct policy *policy, const struct facts *facts,
                      struct verdict *verdict);

/* Decides until no fact is wanted, then calls done exactly once, now or later. Both get ctx. */
void judge_with(struct daemon *daemon, judge_fn *decide, judged_fn *done, void *ctx);

/* The same for a request, which it copies. */
void judge_request(struct daemon *daemon, const struct request *request, judged_fn *done,
                   void *ctx);
