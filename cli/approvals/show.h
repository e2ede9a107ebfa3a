/* A held request, as a person reads it in a terminal. */
#pragma once

#include "approvals/show.h"

/* Writes the whole request, as approvals.get gives it, to stdout. */
void approval_print(const json_t *approval);
