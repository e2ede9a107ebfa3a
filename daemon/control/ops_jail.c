/* What launchers say on the agent socket, and operators on the control socket. */
#include "agent/jails.h"

const struct op_type jail_ops[] = {
	{ "jail.launch", RIGHT_AGENT, jails_launch },
	{ "jail.report", RIGHT_AGENT, jails_report },
	{ "jail.list", RIGHT_AUDIT, jails_list },
	{ "jail.stop", RIGHT_ADMIN, jails_stop },
	{ 0 },
};
