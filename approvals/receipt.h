/* Checking what the op audit.receipt wrote, with public keys alone. */
#pragma once

#include "audit/checkpoint.h"
#include "base/json.h"

/* What the receipt proves, as a new {ok, origin, approval, digest, outcome, votes}. */
MUST_USE json_t *receipt_check(const json_t *receipt, const struct log_key *key, struct error *err);
