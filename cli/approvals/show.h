/* A held request, as a person reads it in a terminal. */
#pragma once

#include <stdio.h>

#include "approvals/show.h"

/* Writes the whole request, as approvals.get gives it. */
void approval_print(FILE *to, const json_t *approval);
