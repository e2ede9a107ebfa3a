/* The core's side of the egress proxy, whose every message it checks. */
#include <fcntl.h>

#include "agent/network/private.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/net/http_syntax.h"
#include "base/net/reserve.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

#define MAX_PROXIED 1024
#define MAX_PER_JAIL 256
#define MAX_METHOD 32
/* The time that the proxy has to close a connection that was cut. Name lookups can take long. */
#define CUT_MS (30 * SECOND_MS)
#define LOCKDOWN_CUT_MS (2 * SECOND_MS)

/* One connection from a jail. */
struct proxied {
	struct admission admission;   /* the attempt in hand */
	struct jail_network *network; /* held */
	int64_t id;
	LIST_ENTRY(proxied) link;
	json_t *programs;
	json_t *run;
	char method[MAX_METHOD];
	struct buf path;
	json_t *signed_link; /* to storage, which is given out once it is on record; or NULL */
	bool deciding;       /* the proxy waits for an answer */
	bool admitted;
	bool tls;
	bool lost; /* with its proxy, while it was being decided */
	unsigned dials;

	/* The last connection to a server, until its record. */
	struct admission leg;
	struct ip address;
	const struct parent *parent; /* that was dialled at that address; or NULL */
	int64_t dialled_at;

	bool doomed;
	int64_t cut_at;
};

static void
tell(const struct proxied *proxied, struct message message)
{
	json_object_set_new(message.fields, "id", json_integer(proxied->id));
	helper_send(proxied->network->networks->proxy, message);
}

static void
proxied_free(struct proxied *proxied)
{
	network_release(proxied->network);
	json_decref(proxied->programs);
	json_decref(proxied->run);
	json_decref(proxied->signed_link);
	buf_free(&proxied->path);
	free(proxied);
}

static void
forget(struct proxied *proxied)
{
	LIST_REMOVE(proxied, link);
	proxied->network->proxied_count--;
	proxied->network->networks->proxied_count--;
	proxied->lost = true;
	proxied->admission.credential = NULL;
	if (proxied->deciding)
		admission_hurry(&proxied->admission);
	else
		proxied_free(proxied);
}

static void
on_answered(struct admission *admission)
{
	struct proxied *proxied = CONTAINER(admission, struct proxied, admission);
	struct egress_request *request = &admission->request;
	const struct credential *credential = admission->credential;
	CLEANUP(buf_wipe) struct buf key = { 0 };
	/* The key as it is sent, and then as a server might echo it. */
	CLEANUP(buf_wipe) struct buf lines = { 0 };

	proxied->deciding = false;
	/* It may have been withdrawn during the wait for the record. */
	if (request->status == 0 && admission_may_use_credential(admission) && credential &&
	    !(credential->swap ? swaps_read(admission, proxied->tls, &lines, &request->why)
	                       : credential_read(credential, &key, &request->why)))
		egress_refuse(request, 502, "credential_unavailable", "%s", request->why.text);
	if (request->status)
		admission_report_refusal(admission);
	if (proxied->lost) {
		proxied_free(proxied);
		return;
	}

	json_t *fields = egress_refusal_fields(request);
	json_auto_t *link = TAKE(proxied->signed_link);

	proxied->admitted = request->status == 0 && !link;
	if (request->status == 0 && link)
		json_object_set(fields, "link", link);
	if (!proxied->admitted) {
		buf_wipe(&lines);
	} else if (credential && credential->swap) {
		json_object_set_new(fields, "swaps", json_true());
	} else if (credential) {
		json_object_update_new(fields, json_pack("{ss ss}", "header", credential->header,
		                                         "prefix", credential->prefix));
		credential_encode(credential, buf_slice(&key), &lines);
		buf_printf(&lines, "\n%s", key.data);
	}
	tell(proxied, (struct message){ MSG_ANSWER, fields, buf_slice(&lines) });
}

static void
clear_attempt(struct proxied *proxied)
{
	proxied->admission = (struct admission){
		.request = { &proxied->network->allowance, { proxied->programs } },
		.network = proxied->network,
		.run = json_string_value(proxied->run),
		.answered = on_answered,
	};
	proxied->admitted = false;
	proxied->dials = 0;
}

/* Its destination, method and path may each be absent. */
static bool
read_attempt(struct proxied *proxied, const struct message *message)
{
	struct attempt *attempt = &proxied->admission.request.attempt;
	struct slice to = json_slice(json_object_get(message->fields, "to"));
	struct slice method = json_slice(json_object_get(message->fields, "method"));

	clear_attempt(proxied);
	buf_truncate(&proxied->path, 0);
	if ((to.ptr && !destination_parse(to, 0, &attempt->to)) ||
	    (method.ptr && (http_start_fault(method, SLICE("/")) ||
	                    !slice_copy(method, proxied->method, sizeof(proxied->method)))) ||
	    (message->payload.len > 0 && !url_canonical_path(message->payload, &proxied->path)))
		return false;
	attempt->method = method.ptr ? proxied->method : NULL;
	attempt->path = proxied->path.len > 0 ? proxied->path.data : NULL;
	return true;
}

/* Only at its own endpoint, scheme included, and not on a TRACE, which asks for an echo. */
static const struct credential *
credential_for(const struct admission *admission, bool tls)
{
	const struct egress_request *request = &admission->request;
	struct slice name = slice_of(request->rule ? request->rule->credential : NULL);
	const struct credential *credential =
	    credential_find(&admission->network->networks->env.config->credentials, name);

	if (!request->attempt.method || strcmp(request->attempt.method, "TRACE") == 0)
		return NULL;
	if (slice_is(name, ALL_SWAPS))
		return swaps_first(admission, tls);
	if (!credential || credential->swap ||
	    !destination_eq(&credential->to, &request->attempt.to) || credential->tls != tls)
		return NULL;
	return credential;
}

void
proxied_find_credentials(struct networks *networks)
{
	struct proxied *proxied;

	LIST_FOREACH (proxied, &networks->proxied, link)
		if (proxied->admission.credential)
			proxied->admission.credential =
			    credential_for(&proxied->admission, proxied->tls);
}

static bool
on_admit(struct proxied *proxied, const struct message *message)
{
	struct admission *admission = &proxied->admission;
	struct egress_request *request = &admission->request;
	const struct attempt *attempt = &request->attempt;
	struct destination listener = listener_destination(&proxied->network->networks->env);
	bool to_listener = json_is_true(json_object_get(message->fields, "listener"));

	networks_refresh(proxied->network->networks);
	if (!read_attempt(proxied, message) || !attempt->method != !attempt->path ||
	    (to_listener && (!proxied->network->token || !destination_eq(&attempt->to, &listener))))
		return false;

	struct slice method = slice_of(attempt->method);
	bool matched = to_listener || egress_match(request);

	admission->event = attempt->method ? "request" : "connect";
	proxied->tls = json_is_true(json_object_get(message->fields, "tls"));
	admission->credential = credential_for(admission, proxied->tls);
	admission->plain_read = (slice_is(method, "GET") || slice_is(method, "HEAD")) &&
	                        json_is_true(json_object_get(message->fields, "plain")) &&
	                        !admission->credential;
	proxied->deciding = true;
	if (matched && request->rule && request->rule->storage)
		matched = storage_check(admission, proxied->tls,
		                        json_slice(json_object_get(message->fields, "link")));
	if (matched)
		admission_start(admission);
	else
		on_answered(admission);
	return true;
}

static bool
on_link(struct proxied *proxied, const struct message *message)
{
	struct admission *admission = &proxied->admission;

	if (!proxied->network->token)
		return false;
	networks_refresh(proxied->network->networks);
	clear_attempt(proxied);
	buf_truncate(&proxied->path, 0);
	admission->event = "link";
	proxied->deciding = true;
	proxied->signed_link = storage_link(admission, message->fields, &proxied->path);
	if (proxied->signed_link)
		admission_start(admission);
	else
		on_answered(admission);
	return true;
}

/* ip is the host's, or NULL if it has none. Then nothing is dialled but a company's proxy. */
static struct message
dial(struct proxied *proxied, const struct ip *ip)
{
	const struct networks *networks = proxied->network->networks;
	struct admission leg = { proxied->admission.request, proxied->network,
		                 .run = proxied->admission.run };
	struct egress_request *request = &leg.request;
	const struct parent *parent = parent_for(networks, request, proxied->tls, ip);
	struct message answer = { MSG_ANSWER };

	if (admission_is_open(&leg) && (!ip || dial_allowed(&networks->env, request, *ip)) &&
	    parent && !parent->resolved)
		egress_refuse(request, 502, "unreachable",
		              "cannot find the address of the proxy %s; once it has one, run "
		              "`gatelatch policy reload`",
		              parent->proxy.to.host);
	answer.fields = egress_refusal_fields(request);
	if (request->status || (!ip && !parent))
		return answer;
	if (parent)
		json_object_set_new(answer.fields, "parent",
		                    json_pack("{ss ss*}", "name",
		                              destination_format(&parent->proxy.to, 0).text,
		                              "login", parent->proxy.authorization.data));
	proxied->parent = parent;
	proxied->address = parent ? parent->ip : *ip;
	answer.fds[0] =
	    dial_start(proxied->address, parent ? parent->proxy.to.port : request->attempt.to.port);
	if (answer.fds[0] < 0) {
		json_object_set_new(answer.fields, "errno", json_integer(errno));
		return answer;
	}
	answer.fd_count = 1;
	request->attempt.method = request->attempt.path = NULL;
	proxied->leg = leg;
	proxied->dialled_at = clock_steady();
	return answer;
}

/* A refusal here is of one address. The proxy reports it if the host has no better one. */
static bool
on_dial(struct proxied *proxied, const struct message *message)
{
	struct slice address = json_slice(json_object_get(message->fields, "address"));
	struct ip ip;

	if (!proxied->admitted || ++proxied->dials > MAX_ADDRESSES ||
	    (address.ptr ? !ip_parse(address, &ip) : proxied->admission.request.attempt.to.literal))
		return false;
	tell(proxied, dial(proxied, address.ptr ? &ip : NULL));
	return true;
}

static bool
on_refusal(struct proxied *proxied, const struct message *message)
{
	int64_t status = json_get_int(message->fields, "status", 0);
	bool admitted = json_is_true(json_object_get(message->fields, "admitted"));

	if (status < 400 || status > 599 ||
	    !(admitted ? proxied->admitted : read_attempt(proxied, message)) ||
	    egress_take_refusal(&proxied->admission.request, message->fields))
		return false;
	proxied->admitted = false;
	admission_report_refusal(&proxied->admission);
	tell(proxied, (struct message){ MSG_ANSWER, json_object() });
	return true;
}

/* counts is NULL when they were lost with the proxy. */
static void
record_leg(struct proxied *proxied, const json_t *counts)
{
	autobuf struct buf members = { 0 };

	admission_emit(&proxied->leg, &members, "close");
	emit_str(&members, "decision", "allow");
	emit_str(&members, "address", ip_format(proxied->address).text);
	if (proxied->parent)
		emit_str(&members, "proxy", destination_format(&proxied->parent->proxy.to, 0).text);
	if (counts) {
		emit_int(&members, "sent", json_get_int(counts, "sent", 0));
		emit_int(&members, "received", json_get_int(counts, "received", 0));
	}
	emit_int(&members, "wallMs", clock_steady() - proxied->dialled_at);
	network_append(proxied->network, &members);
	proxied->dialled_at = 0;
}

static bool
on_message(void *ctx, struct message *message)
{
	struct networks *networks = ctx;
	int64_t id = json_get_int(message->fields, "id", 0);
	struct proxied *proxied = LIST_FIRST(&networks->proxied);

	while (proxied && proxied->id != id)
		proxied = LIST_NEXT(proxied, link);
	if (proxied == NULL || proxied->deciding ||
	    (message->type == MSG_HUNG_UP && proxied->dialled_at == 0))
		return false;
	if (message->type == MSG_ADMIT)
		return on_admit(proxied, message);
	if (message->type == MSG_LINK)
		return on_link(proxied, message);
	if (message->type == MSG_DIAL)
		return on_dial(proxied, message);
	if (message->type == MSG_REFUSAL)
		return on_refusal(proxied, message);
	if (message->type == MSG_HUNG_UP)
		record_leg(proxied, message->fields);
	else
		forget(proxied);
	return true;
}

static void
on_lost(void *ctx)
{
	struct networks *networks = ctx;

	networks->proxy_runs++;
	for (struct proxied *proxied; (proxied = LIST_FIRST(&networks->proxied));) {
		if (proxied->dialled_at)
			record_leg(proxied, NULL);
		forget(proxied);
	}
}

static void
on_started(void *ctx, struct helper *helper)
{
	struct networks *networks = ctx;
	const struct config *config = networks->env.config;

	networks->proxy = helper;
	helper_send(helper,
	            (struct message){ MSG_SETUP,
	                              json_pack("{ss* sI sI}", "trust", config->egress.trust,
	                                        "connectMs", (json_int_t)config->egress.connect_ms,
	                                        "idleMs", (json_int_t)config->egress.idle_ms) });
}

bool
proxy_start(struct networks *networks, struct error *err)
{
	static const struct helper_handler handler = { on_started, on_message, on_lost };

	networks->proxy_runs = 1;
	return helper_await(helper_start(networks->env.helpers, PROCESS_EGRESS, &handler, networks),
	                    err);
}

static void
introduce(struct jail_network *network)
{
	struct networks *networks = network->networks;
	struct destination listener = listener_destination(&networks->env);
	CLEANUP(buf_wipe) struct buf ca = { 0 };
	struct message message = { MSG_JAIL };

	network->id = ++networks->last_id;
	network->told_run = networks->proxy_runs;
	message.fields = json_pack("{sI so}", "jail", (json_int_t)network->id, "allow",
	                           egress_rules_describe(&network->allowance.rules));
	if (network->token)
		json_object_set_new(
		    message.fields, "listener",
		    json_sprintf("%s://%s",
		                 networks->env.config->listen.certificate ? "https" : "http",
		                 destination_format(&listener, 0).text));
	if (network->ca)
		ca_export(network->ca, &ca);
	message.payload = buf_slice(&ca);
	message.fds[0] = fcntl(network->counts_fd, F_DUPFD_CLOEXEC, 0);
	message.fd_count = message.fds[0] >= 0;
	helper_send(networks->proxy, message);
}

/* A new object with the URL of each credential. */
static json_t *
providers(const struct credentials *all)
{
	json_t *urls = json_object();

	for (size_t i = 0; i < all->count; i++) {
		const struct credential *each = &all->items[i];

		json_object_set_new(urls, each->name,
		                    json_sprintf("%s://%s", each->tls ? "https" : "http",
		                                 destination_format(&each->to, 0).text));
	}
	return urls;
}

void
proxied_start(struct jail_network *network, int fd, const json_t *said)
{
	json_t *programs = json_object_get(said, "programs");
	struct networks *networks = network->networks;

	if (networks->proxied_count >= MAX_PROXIED || !reserve_allows(fd, RANK_OTHER) ||
	    !helper_reachable(networks->proxy)) {
		close(fd);
		return;
	}
	if (network->told_run != networks->proxy_runs)
		introduce(network);

	struct proxied *proxied = NEW(struct proxied);
	struct egress_request *request = &proxied->admission.request;

	*proxied = (struct proxied){ .network = network_hold(network),
		                     .id = ++networks->last_id,
		                     .programs = json_incref(programs),
		                     .run = json_incref(json_object_get(said, "run")) };
	clear_attempt(proxied);
	LIST_INSERT_HEAD(&networks->proxied, proxied, link);
	networks->proxied_count++;
	if (++network->proxied_count > MAX_PER_JAIL) {
		egress_refuse(request, 503, "too_many_connections",
		              "a jail may have %d connections at once; close some", MAX_PER_JAIL);
		admission_report_refusal(&proxied->admission);
	}

	json_t *fields = egress_refusal_fields(request);

	json_object_update_new(fields,
	                       json_pack("{sI sO* ss*}", "jail", (json_int_t)network->id,
	                                 "programs", programs, "name", json_get_str(said, "name")));
	if (network->token)
		json_object_set_new(fields, "providers",
		                    providers(&networks->env.config->credentials));
	tell(proxied, (struct message){ MSG_CONNECTION, fields, .fds = { fd }, .fd_count = 1 });
}

static void
cut(struct proxied *proxied)
{
	if (proxied->cut_at)
		return;
	proxied->cut_at = clock_steady();
	tell(proxied, (struct message){ MSG_CUT, json_object() });
	admission_hurry(&proxied->admission);
}

void
networks_tick(struct networks *networks)
{
	bool lockdown = tokens_locked_down(networks->env.tokens);
	int64_t overdue = clock_steady() - (lockdown ? LOCKDOWN_CUT_MS : CUT_MS);
	bool disobeyed = false;
	struct proxied *proxied;

	networks_refresh(networks);
	LIST_FOREACH (proxied, &networks->proxied, link) {
		const struct jail_network *network = proxied->network;

		/* Only at the second look, so that a refusal or a last write can arrive. */
		if (proxied->doomed)
			cut(proxied);
		proxied->doomed = lockdown || !network->launch ||
		                  (network->token && !token_live(network->token, NULL));
		disobeyed |= proxied->cut_at && proxied->cut_at < overdue && !proxied->deciding;
	}
	if (disobeyed)
		helper_replace(networks->proxy, "kept a connection that was cut");
}

/* It gets a moment to report the bytes of each connection. */
void
proxy_stop(struct networks *networks)
{
	struct loop *loop = networks->env.loop;
	struct timer limit = { 0 };
	struct proxied *proxied;

	LIST_FOREACH (proxied, &networks->proxied, link)
		cut(proxied);
	store_settle(networks->env.store);
	timer_start(&limit, loop, SECOND_MS, NULL, NULL);
	while (limit.running && networks->proxied_count > 0)
		loop_turn(loop);
	timer_stop(&limit);
	on_lost(networks);
	helper_stop(TAKE(networks->proxy));
}
