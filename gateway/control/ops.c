#include "gateway/control/dispatch.h"

extern const struct op_type daemon_ops[];

const struct op_type *const op_tables[] = {
	daemon_ops,
	NULL,
};
