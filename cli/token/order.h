/* What `token mint`, `token derive`, `exec` and `ui` share. */
#pragma once

#include "cli/cli.h"

/* clang-format off */
#define ORDER_FLAGS \
	{ "role", "ROLE", "a role of the policy, such as viewer, chat or operator", .repeats = true }, \
	{ "scope", "SCOPE", "a scope, such as persona:read:main", .repeats = true }
/* clang-format on */

/* The params of token.mint, as a new object, from whichever of its flags were given. */
MUST_USE json_t *order_params(const struct cli *cli, struct error *err);

/* Passes on the daemon's warning about a new token, if it has one. */
void order_warn(const json_t *minted);

/* A new string: the operand, or for "-" what stdin holds, which keeps a token out of `ps`. */
MUST_USE json_t *token_operand(const char *operand, struct error *err);
