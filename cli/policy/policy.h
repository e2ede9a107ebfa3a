/* What the policy commands share. */
#pragma once

#include "cli/cli.h"
#include "policies/policy.h"

/* The policy in file, which may name a shipped one; for NULL, the one that the config names. */
MUST_USE struct policy *policy_open(const struct cli *cli, const char *file, struct error *err);

/* What an op would answer, from a policy alone. A new reference. */
typedef json_t *offline_fn(const struct policy *policy, const json_t *params, struct error *err);

/* Asks the daemon; with --policy, or without a daemon, the file. params may be NULL. */
MUST_USE json_t *policy_ask(const struct cli *cli, const char *op, json_t *params,
                            offline_fn *offline, struct error *err);

/* The lines that say why a call was decided so, each after an indent. */
void policy_print_reasons(const json_t *answer);

bool policy_run_compare(struct cli *cli, struct error *err);
bool policy_run_explain(struct cli *cli, struct error *err);
bool policy_run_map(struct cli *cli, struct error *err);
bool policy_run_prove(struct cli *cli, struct error *err);
bool policy_run_learn(struct cli *cli, struct error *err);
