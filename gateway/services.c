#include "gateway/console/console.h"
#include "gateway/control/dispatch.h"
#include "gateway/control/server.h"
#include "gateway/drift.h"
#include "gateway/halt/service.h"
#include "gateway/jails/jails.h"
#include "gateway/listener.h"
#include "gateway/network/network.h"
#include "gateway/notify/notify.h"
#include "gateway/relay/relay.h"
#include "gateway/ship/ship.h"
#include "gateway/throttle.h"
#include "gateway/upstream/upstream.h"
#include "gateway/wiring.h"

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
