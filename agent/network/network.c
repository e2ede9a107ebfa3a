#include "agent/network/private.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/encode.h"
#include "scopes/mint.h"
#include "scopes/revoke.h"

/* For a jail without a time limit. The CA's key still ends with the jail. */
#define LONGEST_CA_MS (365 * DAY_MS)

static const char *
launch_text(const struct jail_network *network, const char *key)
{
	return json_get_str(network->launch->params, key);
}

struct jail_network *
network_hold(struct jail_network *network)
{
	network->holds++;
	return network;
}

void
network_release(struct jail_network *network)
{
	if (!network || --network->holds > 0)
		return;
	if (network->told_run == network->networks->proxy_runs)
		helper_send(network->networks->proxy,
		            (struct message){ MSG_JAIL_ENDED,
		                              json_pack("{sI}", "jail", (json_int_t)network->id) });
	network_record_unlisted(network);
	network_release(network->holder);
	token_release(network->token);
	ca_free(network->ca);
	allowance_free(&network->allowance);
	cleanup_close(&network->counts_fd);
	free(network->subject);
	buf_free(&network->who);
	free(network->requests);
	free(network->lent);
	free(network);
}

struct jail_network *
network_find(const struct networks *networks, const char *key, const char *value, uid_t uid)
{
	struct jail_network *network;

	LIST_FOREACH (network, &networks->all, link)
		if (value && value[0] && network->launch->peer.uid == uid &&
		    slice_is(slice_of(launch_text(network, key)), value))
			return network;
	return NULL;
}

static bool
read_rules(struct jail_network *network, const json_t *allow, struct error *err)
{
	if (!egress_rules_add(&network->allowance.rules, allow, err) ||
	    !egress_rules_find_sets(&network->allowance.rules, err))
		return false;
	network->requests = xcalloc(network->allowance.rules.count + 1, sizeof(*network->requests));
	return credentials_known(network->networks, &network->allowance.rules, err);
}

/* The core keeps them, so that a cap outlasts the proxy's process. */
static bool
share_counts(struct jail_network *network, struct error *err)
{
	size_t size = allowance_size(&network->allowance);

	if (size == 0)
		return true;
	network->counts_fd = memfd_create("sent", MFD_CLOEXEC);
	if (network->counts_fd >= 0 && ftruncate(network->counts_fd, (off_t)size) == 0)
		allowance_map(&network->allowance, network->counts_fd);
	return network->allowance.sent || error_sys(err, "cannot count the jail's bytes");
}

static struct ca *
unseal_ca(const struct jail_network *network, const char *text)
{
	autobuf struct buf sealed = { 0 };
	CLEANUP(buf_wipe) struct buf plain = { 0 };

	return base64_decode(&sealed, slice_of(text)) &&
	               unseal(&plain, &network->networks->seal_key,
	                      slice_of(launch_text(network, "jail")), buf_slice(&sealed))
	           ? ca_import(buf_slice(&plain))
	           : NULL;
}

static void
seal_ca(const struct jail_network *network, struct buf *out)
{
	autobuf struct buf sealed = { 0 };
	CLEANUP(buf_wipe) struct buf plain = { 0 };

	ca_export(network->ca, &plain);
	seal(&sealed, &network->networks->seal_key, slice_of(launch_text(network, "jail")),
	     buf_slice(&plain));
	base64_encode(out, buf_slice(&sealed));
}

/* The launcher keeps the CA, sealed, so that a jail's trust outlasts a restart of the daemon. */
static bool
open_ca(struct jail_network *network, struct error *err)
{
	const json_t *limits = json_object_get(network->launch->params, "limits");
	double seconds =
	    json_number_value(json_object_get(json_object_get(limits, "seconds"), "value"));
	bool timed = seconds >= 1 && seconds < (double)LONGEST_CA_MS / SECOND_MS;
	const char *id = launch_text(network, "jail");
	const char *sealed = launch_text(network, "sealed");
	bool needed = false;

	for (size_t i = 0; i < network->allowance.rules.count; i++)
		needed |= egress_rule_inspects(&network->allowance.rules.items[i]);
	if (!needed)
		return true;
	network->ca = sealed ? unseal_ca(network, sealed)
	                     : ca_new(id, timed ? (int64_t)seconds * SECOND_MS : LONGEST_CA_MS);
	return network->ca || error_set(err, "cannot make the jail's CA");
}

static bool
adopt_token(struct jail_network *network, struct error *err)
{
	const char *text = launch_text(network, "token");

	if (!text)
		return true;
	struct token *token = tokens_identify(network->networks->env.tokens, slice_of(text), err);

	if (!token || !token_opens(token, NO_SLICE, err))
		return false;
	network->token = token_hold(token);
	token_attend(token);
	return true;
}

/* Commands that share a network namespace can use each other's sockets, so they share its rules. */
static bool
join(struct jail_network *network, struct jail_network *holder, const json_t *allow,
     struct error *err)
{
	json_auto_t *held = holder ? egress_rules_describe(&holder->allowance.rules) : NULL;

	/* Its holder may have been refused the same rules, and then that is the fault to name. */
	if (allow && !json_equal(allow, held) && !read_rules(network, allow, err))
		return false;
	if (!holder || (allow && !json_equal(allow, held)) || launch_text(network, "token"))
		return error_as(err, REASON_CONFIG,
		                "a command that joins a held jail gets that jail's network; give "
		                "network.allow to `jail hold`, and hold the jail again");
	network->holder = network_hold(holder);
	return true;
}

bool
network_open(struct networks *networks, struct op *launch, const char *subject, struct slice who,
             struct jail_network **out, struct error *err)
{
	const json_t *allow = json_object_get(launch->params, "allow");
	const char *joins = json_get_str(launch->params, "joins");
	struct jail_network *holder = network_find(networks, "holds", joins, launch->peer.uid);

	if (!allow && !holder && !json_get_str(launch->params, "token"))
		return true;
	struct jail_network *network = network_hold(NEW(struct jail_network));

	network->networks = networks;
	network->launch = launch;
	network->counts_fd = -1;
	network->subject = xstrdup(subject);
	buf_add(&network->who, who);
	if (joins ? join(network, holder, allow, err)
	          : read_rules(network, allow, err) && share_counts(network, err) &&
	                open_ca(network, err) && adopt_token(network, err) &&
	                storage_admit(network, err)) {
		LIST_INSERT_HEAD(&networks->all, network, link);
		*out = network;
		return true;
	}
	network_release(network);
	return false;
}

/* Takes value, which may be NULL. */
static void
set_param(struct op *launch, const char *key, json_t *value)
{
	if (value)
		json_object_set_new(launch->params, key, value);
	else
		json_object_del(launch->params, key);
}

bool
network_change(struct networks *networks, struct op *launch, json_t *allow, const char *subject,
               struct slice who, struct jail_network **network, struct error *err)
{
	struct jail_network *old = *network, *new = NULL, *each;
	json_auto_t *before = json_incref(json_object_get(launch->params, "allow"));
	autobuf struct buf sealed = { 0 };

	if (old && old->ca) {
		seal_ca(old, &sealed);
		set_param(launch, "sealed", json_string(sealed.data));
	}
	set_param(launch, "allow", json_incref(allow));
	if (!network_open(networks, launch, subject, who, &new, err)) {
		set_param(launch, "allow", TAKE(before));
		return false;
	}
	if (old && new) {
		permits_move(old, new);
		LIST_FOREACH (each, &networks->all, link) {
			if (each->holder != old)
				continue;
			network_release(old);
			each->holder = network_hold(new);
		}
	}
	network_close(old);
	*network = new;
	return true;
}

static json_t *
placeholders(const struct jail_network *network)
{
	const struct credentials *known = &network->networks->env.config->credentials;
	json_t *variables = json_object();

	for (size_t i = 0; i < network->allowance.rules.count; i++) {
		const struct credential *credential =
		    credential_find(known, slice_of(network->allowance.rules.items[i].credential));

		if (credential && credential->variable)
			json_object_set_new(
			    variables, credential->variable,
			    json_sprintf(PLACEHOLDER_PREFIX "%s", credential->name));
	}
	return variables;
}

void
network_offer(const struct jail_network *network, struct buf *out)
{
	if (!network)
		return;
	const struct jail_network *owner = network->holder ? network->holder : network;
	json_auto_t *offer = json_pack("{so}", "placeholders", placeholders(owner));
	autobuf struct buf certificate = { 0 };
	autobuf struct buf sealed = { 0 };

	if (storage_needs_trust(network))
		json_object_set_new(offer, "storageTls", json_true());
	if (owner->ca)
		ca_certificate(owner->ca, &certificate);
	if (network->ca)
		seal_ca(network, &sealed);
	json_object_update_new(
	    offer, json_pack("{ss* ss*}", "ca", certificate.data, "sealed", sealed.data));
	emit_key(out, "egress");
	json_append(out, offer);
}

struct token *
network_token(const struct jail_network *network)
{
	return network ? network->token : NULL;
}

void
network_tell(const struct jail_network *network, const char *message)
{
	autobuf struct buf item = { 0 };
	const struct jail_network *each;

	buf_putc(&item, '{');
	emit_str(&item, "refused", message);
	buf_putc(&item, '}');
	LIST_FOREACH (each, &network->networks->all, link)
		if (each->holder == network || (each == network && !launch_text(each, "holds")))
			op_item(each->launch, buf_slice(&item));
}

void
network_close(struct jail_network *network)
{
	if (!network)
		return;
	const struct networks_env *env = &network->networks->env;

	/* A daemon that stops leaves its jails running, and their tokens wait for the next. */
	if (network->token && network->token->state == TOKEN_LIVE && !*env->stopping)
		tokens_expire(env->tokens, network->token, &(struct actor){ network->launch->user },
		              NULL, NULL);
	LIST_REMOVE(network, link);
	network->launch = NULL;
	permits_free(network);
	network_release(network);
}

void
networks_describe(const struct networks *networks, json_t *jails)
{
	const struct jail_network *network;

	LIST_FOREACH (network, &networks->all, link)
		if (network->allowance.rules.count > 0)
			json_array_append_new(
			    jails, json_pack("{ss* ss so}", "name", launch_text(network, "policy"),
			                     "running", launch_text(network, "jail"), "allow",
			                     egress_rules_describe(&network->allowance.rules)));
}
