#include "agent/jails.h"
#include "agent/network.h"
#include "console/console.h"
#include "control/dispatch.h"
#include "daemon/control/server.h"
#include "daemon/drift.h"
#include "daemon/lockdown.h"
#include "daemon/parts.h"
#include "gateway/listener.h"
#include "gateway/relay/relay.h"
#include "gateway/throttle.h"
#include "gateway/upstream/upstream.h"
#include "notify/notify.h"
#include "notify/syslog.h"

/* Each may use those above it. The ways in come last. */
/* clang-format off */
const struct service *const services[] = {
	&log_service,
	&ship_service,
	&tokens_service,
	&throttle_service,
	&upstream_service,
	&plugin_service,
	&queue_service,
	&notify_service,
	&halt_service,
	&networks_service,
	&jails_service,
	&history_service,
	&relay_service,
	&queries_service,
	&console_service,
	&control_service,
	&listener_service,
	NULL,
};
/* clang-format on */
