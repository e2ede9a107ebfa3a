/* The ops that a lockdown refuses, unless an admin insists. */
#pragma once

#include "control/op.h"

/* Takes `insist` out of such an op's params. */
MUST_USE bool lockdown_admits(struct op *op, struct error *err);
