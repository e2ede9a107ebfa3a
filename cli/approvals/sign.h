/* An approver's SSH signatures. ssh-keygen makes them, so that agents and hardware keys work. */
#pragma once

#include "cli/cli.h"

#define SIGNING_KEY_VARIABLE "GATELATCH_SIGNING_KEY"

/* A new array with a proof for each --key and --signature, or else for the variable's key. */
MUST_USE json_t *sign_proofs(const struct cli *cli, const char *namespace, struct slice statement,
                             struct error *err);
