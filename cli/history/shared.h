/* What `history`, `diff`, `restore` and `drift` have in common. */
#pragma once

#include "cli/cli.h"

#define VERSION_HELP "a number, a time (2h, yesterday, RFC 3339), approved or current"

/* Sets params[key] to the version that a person typed, if any. Times are in their zone. */
MUST_USE bool set_version(json_t *params, const char *key, const char *typed, struct error *err);

/* cli_call, with a warning if the gateway could not be read. It borrows params. */
MUST_USE json_t *call_history(const struct cli *cli, const char *op, json_t *params,
                              struct error *err);

/* The diff in result, under its two labels. */
void print_diff(const json_t *result, const char *from, const char *to);
