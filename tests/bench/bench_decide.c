/* What a decision costs, beside the scan that every frame gets anyway. */
#include <stdio.h>
#include <time.h>

#include "base/scan.h"
#include "policies/decide.h"
#include "policies/filter.h"

#define ROUNDS 200000
#define NS_PER_SECOND 1e9

static double
cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * NS_PER_SECOND + (double)now.tv_nsec;
}

/* False unless every call was allowed. */
static bool
measure(const struct policy *policy, const struct scopes *scopes, const char *method,
        const char *params)
{
	const struct facts facts = { .default_agent = "main" };
	const struct request request = { "bench", scopes, slice_of(method), slice_of(params) };
	struct error err;
	bool good = true;
	double start = cpu_ns();

	for (int i = 0; i < ROUNDS; i++) {
		autoverdict struct verdict verdict;

		policy_decide(policy, &request, &facts, &verdict);
		good &= verdict.decision == DECISION_ALLOW;
	}

	double decided = cpu_ns();

	for (int i = 0; i < ROUNDS; i++)
		good &= scan_check(request.params, &err);
	printf("%-18s %10.0f %10.0f\n", method, (decided - start) / ROUNDS,
	       (cpu_ns() - decided) / ROUNDS);
	return good;
}

int
main(void)
{
	struct error err;
	CLEANUP(policy_cleanup) struct policy *policy = policy_load("default", &err);
	autoscopes struct scopes scopes = { 0 };

	if (!policy || !policy_add_role(policy, "operator", &scopes, &err)) {
		(void)fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	printf("%-18s %10s %10s\n", "METHOD", "DECIDE_NS", "SCAN_NS");
	return !(measure(policy, &scopes, "health", "{}") &&
	         measure(policy, &scopes, "cron.list", "{\"limit\":50}") &&
	         measure(policy, &scopes, "agents.files.get",
	                 "{\"agentId\":\"main\",\"name\":\"SOUL.md\"}") &&
	         measure(policy, &scopes, "chat.history",
	                 "{\"sessionKey\":\"agent:main:main\",\"limit\":200}") &&
	         measure(policy, &scopes, "chat.send",
	                 "{\"sessionKey\":\"agent:main:main\",\"message\":\"What is on today?\","
	                 "\"idempotencyKey\":\"1\"}"));
}
