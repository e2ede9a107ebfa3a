/* The ops that make a token: for an admin, for a mapped workload, or for the holder of another. */
#include <sys/param.h>

#include "base/units.h"
#include "config/hardened.h"
#include "daemon/control/address.h"
#include "daemon/control/ops.h"
#include "daemon/control/ops_token.h"
#include "gateway/listener.h"
#include "gateway/throttle.h"
#include "gateway/upstream.h"
#include "policies/workloads.h"
#include "scopes/mint.h"

/* An order, and what it points to. */
struct mint_request {
	struct order order;
	struct scopes scopes;
	struct buf roles;
	struct buf text;
	json_t *role_names;
	json_t *scope_names;
	json_t *uses;
	const char *ttl;
	const char *life;
};

static void
mint_request_free(struct mint_request *request)
{
	token_release(request->order.parent);
	scopes_free(&request->scopes);
	buf_free(&request->roles);
	buf_wipe(&request->text);
}

typedef bool add_fn(const struct policy *policy, const char *name, struct scopes *out,
                    struct error *err);

static bool
add_each(const struct op *op, const json_t *names, add_fn *add, struct mint_request *request,
         struct error *err)
{
	if (names && !json_is_array(names))
		return error_as(err, REASON_USAGE, "roles and scopes are lists of strings");
	for (size_t i = 0; i < json_array_size(names); i++) {
		autofree char *name = slice_dup(json_slice(json_array_get(names, i)));

		if (!add(daemon_of(op)->policy, name, &request->scopes, err))
			return false;
	}
	return true;
}

static bool
read_scopes(const struct op *op, struct mint_request *request, struct error *err)
{
	if (!add_each(op, request->role_names, policy_add_role, request, err) ||
	    !add_each(op, request->scope_names, policy_add_scope, request, err))
		return false;
	for (size_t i = 0; i < json_array_size(request->role_names); i++) {
		buf_puts(&request->roles, i > 0 ? "," : "");
		buf_add(&request->roles, json_slice(json_array_get(request->role_names, i)));
	}
	/* A role's name would understate a token that has further scopes. */
	if (json_array_size(request->scope_names) == 0)
		request->order.role = request->roles.data;
	if (request->role_names || request->scope_names)
		request->order.scopes = &request->scopes;
	return true;
}

static bool
read_limits(struct mint_request *request, int64_t ttl, struct error *err)
{
	struct order *order = &request->order;

	order->uses = json_integer_value(request->uses);
	if (request->uses && order->uses < 1)
		return error_as(err, REASON_USAGE, "uses is a whole number from 1");
	if (request->ttl && !duration_parse(slice_of(request->ttl), &ttl, err))
		return false;
	if (order->kind == TOKEN_ACCESS) {
		order->life = ttl;
		return !request->life ||
		       error_as(err, REASON_USAGE,
		                "--life is for a refresh token, a device or an API key; use --ttl");
	}
	if (order->kind == TOKEN_API_KEY && request->ttl)
		return error_as(err, REASON_USAGE, "--ttl is not for an API key; use --life");
	order->renew_ttl = token_is_grant(order->kind) ? ttl : 0;
	order->life = token_is_grant(order->kind) ? GRANT_MAX_LIFE : API_KEY_MAX_LIFE;
	return !request->life || duration_parse(slice_of(request->life), &order->life, err);
}

static bool
fits_workload(const struct op *op, const struct workload *workload, const struct order *order,
              struct error *err)
{
	if (!workload)
		return error_as(
		    err, REASON_NOT_PERMITTED,
		    "%s may not mint tokens; map that user under `workloads` in the policy",
		    op->user);

	const char *excess = scopes_excess(order->scopes, &workload->scopes);

	if (order->kind != TOKEN_ACCESS)
		return error_as(
		    err, REASON_NOT_PERMITTED,
		    "only an admin may make a refresh token or an API key, or enrol a device");
	if (strcmp(order->subject, workload->subject) != 0)
		return error_as(err, REASON_NOT_PERMITTED,
		                "%s mints as %s alone; leave out --subject", op->user,
		                workload->subject);
	if (excess)
		return error_as(err, REASON_NOT_PERMITTED,
		                "%s has the roles %s, which lack the scope %s", op->user,
		                workload->roles, excess);
	if (order->life > workload->max_ttl)
		return error_as(err, REASON_NOT_PERMITTED,
		                "the tokens of %s last %s at most; see its `maxTtl` in the policy",
		                op->user, duration_format(workload->max_ttl).text);
	return throttle_token(daemon_of(op)->throttle, order->subject, err);
}

/* A node's token is a device's, bound to its key. A short one would cut its commands short. */
static void
suit_node(struct order *order, int64_t *ttl)
{
	if (!order->scopes || !scopes_make_node(order->scopes) || order->leased)
		return;
	if (order->kind == TOKEN_ACCESS) {
		order->kind = TOKEN_DEVICE;
		order->device = order->subject;
	}
	*ttl = TOKEN_MAX_TTL;
}

/* Fills in what was left out, and checks that the peer may have the result. */
static bool
complete(const struct op *op, struct mint_request *request, const char *subject, struct error *err)
{
	const struct workload *workload =
	    workload_of(daemon_of(op)->policy->workloads, op->user, op->peer.uid);
	struct order *order = &request->order;
	int64_t ttl = order->leased ? TOKEN_MAX_TTL : TOKEN_DEFAULT_TTL;

	if (!read_scopes(op, request, err))
		return false;
	if (!order->subject)
		order->subject = workload ? workload->subject : subject;
	suit_node(order, &ttl);
	if (!read_limits(request, workload ? MIN(ttl, workload->max_ttl) : ttl, err))
		return false;
	if (!order->scopes && workload) {
		order->scopes = &workload->scopes;
		order->role = workload->roles;
	}
	if (!(op->rights & RIGHT_ADMIN))
		return fits_workload(op, workload, order, err);
	if (!order->subject)
		return error_as(err, REASON_USAGE,
		                "name the workload that it is for with --subject");
	return order->scopes ||
	       error_as(err, REASON_USAGE,
	                "say what it may do with --role or --scope, as in --role viewer");
}

static const char *
warning_for(const struct daemon *daemon, const struct token *token)
{
	const char *unhardened = hardened_warning(daemon->config);

	if (unhardened && policy_starts_turns(daemon->policy, &token->scopes))
		return unhardened;
	if (token->kind == TOKEN_API_KEY && !scopes_mention(&token->scopes, SLICE("chat:owner")))
		return "this key cannot chat, since a turn over /v1 needs chat:owner; see --role "
		       "api";
	return NULL;
}

/* The result, borrowed from the op, which ends once the token is durable. NULL if it has failed. */
static json_t *
issue(struct op *op, struct mint_request *request, struct error *err)
{
	struct daemon *daemon = daemon_of(op);

	request->order.actor.user = op->user;

	const struct token *token =
	    tokens_mint(daemon->tokens, &request->order, &request->text, token_op_durable, op, err);

	if (!token)
		return NULL;

	autofree char *url = address_of_socket(daemon->config, listener_url(daemon->listener));
	json_t *result = json_pack("{ss ss}", "token", buf_str(&request->text), "url", url);

	json_object_update_new(result, token_describe(token));
	json_object_update_new(result, json_pack("{ss*}", "warning", warning_for(daemon, token)));
	op->data = result;
	return result;
}

static bool
read_mint(const struct op *op, struct mint_request *request, struct error *err)
{
	int refresh = false;
	int api_key = false;
	int leased = false;

	if (!op_params(op, err, "{s?s s?o s?o s?s s?s s?o s?b s?b s?b s?s !}", "subject",
	               &request->order.subject, "roles", &request->role_names, "scopes",
	               &request->scope_names, "ttl", &request->ttl, "life", &request->life, "uses",
	               &request->uses, "refresh", &refresh, "apiKey", &api_key, "leased", &leased,
	               "session", &request->order.session))
		return false;
	request->order.kind = refresh ? TOKEN_REFRESH : api_key ? TOKEN_API_KEY : TOKEN_ACCESS;
	request->order.leased = leased;
	if (refresh + api_key + leased > 1)
		return error_as(err, REASON_USAGE,
		                "choose one of a refresh token, an API key and a leased token");
	return complete(op, request, leased ? "exec" : NULL, err);
}

void
op_token_mint(struct op *op)
{
	CLEANUP(mint_request_free) struct mint_request request = { 0 };
	struct error err;

	if (!read_mint(op, &request, &err) || !issue(op, &request, &err))
		op_fail(op, &err);
}

static bool
read_link(const struct op *op, struct mint_request *request, struct buf *link, struct error *err)
{
	const char *url = NULL;

	if (!op_params(op, err, "{s?s s?o s?o s?s s?s s?s s?s !}", "subject",
	               &request->order.subject, "roles", &request->role_names, "scopes",
	               &request->scope_names, "ttl", &request->ttl, "life", &request->life,
	               "device", &request->order.device, "url", &url))
		return false;
	request->order.kind = request->order.device ? TOKEN_DEVICE : TOKEN_ACCESS;
	return complete(op, request, "ui", err) &&
	       address_of_ui(daemon_of(op)->config, listener_url(daemon_of(op)->listener), url,
	                     upstream_ui_root(daemon_of(op)->upstream), link, err);
}

/* The secret goes in the fragment, which a browser never sends. The Control UI reads both forms. */
void
op_token_link(struct op *op)
{
	CLEANUP(mint_request_free) struct mint_request request = { 0 };
	CLEANUP(buf_wipe) struct buf link = { 0 };
	json_t *result = NULL;
	struct error err;

	if (!read_link(op, &request, &link, &err) || !(result = issue(op, &request, &err))) {
		op_fail(op, &err);
		return;
	}
	buf_printf(&link, "#%s=%s", request.order.device ? "bootstrapToken" : "token",
	           request.text.data);
	json_object_set_new(result, "link", json_text(buf_slice(&link)));
}

static bool
read_derive(const struct op *op, struct mint_request *request, struct error *err)
{
	const char *parent = NULL;

	if (!op_params(op, err, "{ss s?o s?o s?s s?o !}", "token", &parent, "roles",
	               &request->role_names, "scopes", &request->scope_names, "ttl", &request->ttl,
	               "uses", &request->uses))
		return false;
	request->order.parent = tokens_check(daemon_of(op)->tokens, slice_of(parent), NULL, err);
	return request->order.parent && read_scopes(op, request, err) &&
	       read_limits(request, TOKEN_DEFAULT_TTL, err) &&
	       throttle_token(daemon_of(op)->throttle, request->order.parent->subject, err);
}

void
op_token_derive(struct op *op)
{
	CLEANUP(mint_request_free) struct mint_request request = { 0 };
	struct error err;

	if (!read_derive(op, &request, &err) || !issue(op, &request, &err))
		op_fail(op, &err);
}
