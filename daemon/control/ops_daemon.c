/* The ops on the daemon's own state. */
#include "audit/store.h"
#include "config/hardened.h"
#include "daemon/control/ops.h"
#include "gateway/listener.h"
#include "gateway/relay.h"
#include "gateway/upstream.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

static json_t *
describe_part(bool good, const struct error *err)
{
	return json_pack("{s:b, s:o*}", "ready", good, "problem",
	                 good ? NULL : json_text(slice_of(err->text)));
}

static void
status(struct op *op)
{
	struct daemon *daemon = daemon_of(op);
	struct error gateway, log;
	bool connected = upstream_ready(daemon->upstream, &gateway);
	bool writable = store_writable(daemon->store, &log);

	op_done(op,
	        json_pack("{s:s, s:s, s:o, s:o, s:I, s:b, s:b, s:b}", "version", GATELATCH_VERSION,
	                  "listen", listener_url(daemon->listener), "upstream",
	                  describe_part(connected, &gateway), "log", describe_part(writable, &log),
	                  "clients", (json_int_t)relay_clients(listener_relay(daemon->listener)),
	                  "hardened", is_hardened(daemon->config), "pluginActive",
	                  daemon->judge.plugin_active, "lockdown",
	                  tokens_locked_down(daemon->tokens)));
}

const struct op_type daemon_ops[] = {
	{ "daemon.status", RIGHT_ANY, status },
	{ 0 },
};
