/* Workers' links to storage. None is kept: one is checked by signing it again. */
#include "agent/network/private.h"
#include "base/crypto.h"
#include "base/json_path.h"
#include "egress/link.h"
#include "scopes/tokens.h"

#define REASON_BAD_LINK "bad_link"

static const struct storage *
storage_of(const struct jail_network *network, const struct egress_rule *rule)
{
	return storage_find(&network->networks->env.config->storages, slice_of(rule->storage));
}

static bool
refuse_unknown(const struct networks *networks, const char *name, struct error *err)
{
	return error_as(err, REASON_CONFIG, "add %s under `storage` in gatelatch.yaml%s", name,
	                config_fault_hint(networks));
}

void
storage_rules(struct op *op)
{
	struct networks *networks = op->module;
	const char *name = json_get_str(op->params, "name") ?: "";
	struct error err;

	networks_refresh(networks);

	const struct storage *storage =
	    storage_find(&networks->env.config->storages, slice_of(name));

	if (storage) {
		op_done(op,
		        json_pack("{s[{so ss s[i] ss}]}", "allow", "name",
		                  json_sprintf("storage.%s", name), "host", storage->key.to.host,
		                  "ports", storage->key.to.port, "storage", name));
	} else {
		refuse_unknown(networks, name, &err);
		op_fail(op, &err);
	}
}

static bool
may_use(const struct jail_network *network, const struct storage *storage, struct error *err)
{
	const struct op *launch = network->launch;

	return credential_permits(&storage->key, &network->networks->env.config->users,
	                          launch->peer.uid, launch->peer.gid,
	                          json_str_at(launch->params, "labels.agent"), err);
}

bool
storage_admit(const struct jail_network *network, struct error *err)
{
	const struct token *token = network->token;

	for (size_t i = 0; i < network->allowance.rules.count; i++) {
		const struct egress_rule *rule = &network->allowance.rules.items[i];
		const struct storage *storage = storage_of(network, rule);

		if (!rule->storage)
			continue;
		if (!token || !token->session || strcmp(token->minter, network->launch->user) != 0)
			return error_as(err, REASON_CONFIG,
			                "storage is for a worker; start it with `jail run --role`");
		if (!storage)
			return refuse_unknown(network->networks, rule->storage, err);
		if (!may_use(network, storage, err))
			return false;
	}
	return true;
}

bool
storage_needs_trust(const struct jail_network *network)
{
	for (size_t i = 0; i < network->allowance.rules.count; i++) {
		const struct storage *storage =
		    storage_of(network, &network->allowance.rules.items[i]);

		if (storage && storage->key.tls)
			return true;
	}
	return false;
}

/* Where all of a worker's keys start. With the user in it, no one takes over another's session. */
static void
add_prefix(struct buf *path, const struct storage *storage, const struct token *token)
{
	buf_printf(path, "/%s/", storage->bucket);
	link_escape(path, slice_of(token->minter));
	buf_printf(path, "/%s/", token->session);
}

/* For the attempt in hand. The key may have been withdrawn since the jail started. */
static bool
sign(struct admission *admission, const struct storage *storage, struct slice path, int64_t at,
     struct buf *out)
{
	struct egress_request *request = &admission->request;
	struct authority host =
	    destination_format(&storage->key.to, url_usual_port(storage->key.tls));
	CLEANUP(buf_wipe) struct buf secret = { 0 };

	if (!admission_is_open(admission))
		return false;
	if (!may_use(admission->network, storage, &request->why)) {
		request->status = 403;
		return false;
	}
	if (!credential_read(&storage->key, &secret, &request->why))
		return egress_refuse(request, 502, "credential_unavailable", "%s",
		                     request->why.text);
	link_sign(&(struct link){ request->attempt.method, host.text, path, storage->key_id,
	                          buf_slice(&secret), storage->region, at, LINK_LIFE_MS },
	          out);
	return true;
}

static const struct storage *
choose_storage(struct admission *admission, struct slice name)
{
	const struct egress_rules *rules = &admission->network->allowance.rules;

	for (size_t i = 0; i < rules->count; i++) {
		const struct storage *storage = storage_of(admission->network, &rules->items[i]);

		if (storage && slice_is(name, storage->key.name)) {
			admission->request.rule = &rules->items[i];
			admission->request.attempt.to = storage->key.to;
			return storage;
		}
	}
	egress_refuse(
	    &admission->request, 404, REASON_NOT_FOUND,
	    "this jail has no such storage; name it under `storage` in its policy, and in "
	    "gatelatch.yaml");
	return NULL;
}

static bool
check_asker(struct admission *admission, const json_t *asked)
{
	if (!admission_is_open(admission))
		return false;
	return tokens_identify(admission->network->networks->env.tokens,
	                       json_slice(json_object_get(asked, "bearer")),
	                       &(struct error){ 0 }) == admission->network->token ||
	       egress_refuse(&admission->request, 401, "bad_token",
	                     "send this jail's token, as Authorization: Bearer $GATELATCH_TOKEN");
}

static bool
read_method(struct egress_request *request, struct slice query)
{
	request->attempt.method = slice_is(query, "method=PUT")   ? "PUT"
	                          : slice_is(query, "method=GET") ? "GET"
	                                                          : NULL;
	return request->attempt.method ||
	       egress_refuse(request, 400, REASON_BAD_REQUEST,
	                     "end the URL with ?method=PUT to upload, or ?method=GET to download");
}

json_t *
storage_link(struct admission *admission, const json_t *asked, struct buf *path)
{
	struct egress_request *request = &admission->request;
	struct slice query = json_slice(json_object_get(asked, "target"));
	struct slice key = NO_SLICE, name = NO_SLICE;
	int64_t now = clock_now() / SECOND_MS * SECOND_MS;
	autobuf struct buf target = { 0 };
	const struct storage *storage;

	slice_split(&query, '?', &key);
	slice_split(&key, '/', &name);
	if (!check_asker(admission, asked) || !(storage = choose_storage(admission, name)) ||
	    !read_method(request, query))
		return NULL;
	if (!link_check_key(key, &request->why)) {
		egress_refuse(request, 400, "bad_key", "%s", request->why.text);
		return NULL;
	}
	add_prefix(path, storage, admission->network->token);
	buf_add(path, key);
	request->attempt.path = path->data;
	if (!sign(admission, storage, buf_slice(path), now, &target))
		return NULL;
	return json_pack(
	    "{so ss}", "url",
	    json_sprintf(
	        "%s://%s%s", storage->key.tls ? "https" : "http",
	        destination_format(&storage->key.to, url_usual_port(storage->key.tls)).text,
	        target.data),
	    "expiresAt", clock_format(now + LINK_LIFE_MS).text);
}

/* Several of a jail's stores may share an endpoint, and a bucket too. */
static bool
is_signed(struct admission *admission, bool tls, struct slice target, int64_t at)
{
	const struct jail_network *network = admission->network;
	struct slice path = slice_head(target, target.len - url_query(target).len);

	for (size_t i = 0; i < network->allowance.rules.count && !admission->request.status; i++) {
		const struct storage *storage =
		    storage_of(network, &network->allowance.rules.items[i]);
		autobuf struct buf prefix = { 0 };
		autobuf struct buf expected = { 0 };

		if (!storage || storage->key.tls != tls ||
		    !destination_eq(&storage->key.to, &admission->request.attempt.to))
			continue;
		add_prefix(&prefix, storage, network->token);
		if (slice_starts(path, prefix.data) &&
		    sign(admission, storage, path, at, &expected) &&
		    secret_eq(buf_slice(&expected), target))
			return true;
	}
	return false;
}

bool
storage_check(struct admission *admission, bool tls, struct slice target)
{
	struct egress_request *request = &admission->request;
	int64_t at;

	if (link_date(target, &at) && is_signed(admission, tls, target, at))
		return clock_now() < at + LINK_LIFE_MS ||
		       egress_refuse(request, 403, "link_expired",
		                     "this link has expired; ask for a new one");
	return !request->status &&
	       egress_refuse(request, 403, REASON_BAD_LINK,
	                     "%s takes only this worker's own links, unchanged and with their "
	                     "method; POST $GATELATCH_URL/storage/%s/KEY?method=%s gives one",
	                     destination_format(&request->attempt.to, 0).text,
	                     request->rule->storage,
	                     strcmp(request->attempt.method, "PUT") == 0 ? "PUT" : "GET");
}
