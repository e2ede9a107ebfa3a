#include "daemon/metrics.h"

#include <inttypes.h>

#include "approvals/review.h"
#include "audit/log.h"
#include "audit/store.h"
#include "config/hardened.h"
#include "gateway/listener.h"
#include "gateway/relay.h"
#include "gateway/upstream.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

static void
describe(struct buf *out, const char *name, const char *help)
{
	bool counter = slice_ends(slice_of(name), "_total");

	buf_printf(out, "# HELP gatelatch_%s %s\n# TYPE gatelatch_%s %s\n", name, help, name,
	           counter ? "counter" : "gauge");
}

static void
add(struct buf *out, const char *name, uint64_t value, const char *help)
{
	describe(out, name, help);
	buf_printf(out, "gatelatch_%s %" PRIu64 "\n", name, value);
}

static bool
count_item(void *count, UNUSED struct slice item, UNUSED struct error *err)
{
	++*(uint64_t *)count;
	return true;
}

static uint64_t
live_tokens(const struct tokens *tokens)
{
	uint64_t count = 0;

	for (const struct token *token = NULL; (token = tokens_next(tokens, token));)
		count += token->state == TOKEN_LIVE;
	return count;
}

void
metrics_format(struct daemon *daemon, struct buf *out)
{
	struct tree_head head;
	uint64_t open = 0;
	struct error err;

	describe(out, "calls_total", "Clients' calls, by decision.");
	for (size_t i = 0; decision_names[i]; i++)
		buf_printf(out, "gatelatch_calls_total{decision=\"%s\"} %" PRIu64 "\n",
		           decision_names[i], daemon->gate.calls[i]);
	add(out, "refusals_total", daemon->gate.refusals, "Bad tokens, frames and requests.");
	add(out, "clients", relay_clients(listener_relay(daemon->listener)),
	    "Authenticated WebSocket clients.");
	add(out, "tokens", live_tokens(daemon->tokens), "Tokens that are live.");
	if (approvals_list(daemon->store, count_item, &open, &err))
		add(out, "approvals_open", open, "Held requests without an outcome.");
	if (log_head(daemon->store, &head, NULL, &err))
		add(out, "log_records_total", head.size, "Records in the log.");
	add(out, "log_writable", store_writable(daemon->store, NULL),
	    "Whether the log takes records.");
	add(out, "upstream_up", upstream_ready(daemon->upstream, NULL),
	    "Whether the gateway answers.");
	add(out, "hardened", is_hardened(daemon->config), "Whether harden has run.");
	add(out, "plugin_active", daemon->judge.plugin_active,
	    "Whether the plugin gates the tools.");
	add(out, "lockdown", tokens_locked_down(daemon->tokens), "Whether a lockdown is in force.");
}
