#include "gateway/egress/outlet.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "scopes/mint.h"
#include "scopes/revoke.h"

/* For a jail without a time limit. The CA's key still ends with the jail. */
#define LONGEST_CA_MS (365 * DAY_MS)

static const char *
launch_text(const struct outlet *outlet, const char *key)
{
	return json_get_str(outlet->launch->params, key);
}

struct outlet *
outlet_hold(struct outlet *outlet)
{
	outlet->holds++;
	return outlet;
}

void
outlet_release(struct outlet *outlet)
{
	if (!outlet || --outlet->holds > 0)
		return;
	outlet_record_unlisted(outlet);
	outlet_release(outlet->holder);
	token_release(outlet->token);
	ca_free(outlet->ca);
	egress_rules_free(&outlet->rules);
	free(outlet->subject);
	buf_free(&outlet->who);
	free(outlet->usage);
	free(outlet);
}

struct outlet *
outlet_find(const struct egress *egress, const char *key, const char *value, uid_t uid)
{
	struct outlet *outlet;

	LIST_FOREACH (outlet, &egress->outlets, link)
		if (value && value[0] && outlet->launch->peer.uid == uid &&
		    slice_is(slice_of(launch_text(outlet, key)), value))
			return outlet;
	return NULL;
}

static bool
read_rules(struct outlet *outlet, const json_t *allow, struct error *err)
{
	const struct credentials *known = &outlet->egress->daemon->config->credentials;
	autobuf struct buf text = { 0 };

	if (!allow)
		return true;
	buf_puts(&text, "{\"allow\":");
	json_append(&text, allow);
	buf_putc(&text, '}');

	CLEANUP(node_cleanup) struct node *root = node_parse("the launch", buf_slice(&text), err);

	if (!root || !egress_rules_read(&outlet->rules, node_get(root, "allow"), err))
		return false;
	outlet->usage = xcalloc(outlet->rules.count + 1, sizeof(*outlet->usage));
	for (size_t i = 0; i < outlet->rules.count; i++) {
		const struct egress_rule *rule = &outlet->rules.items[i];

		if (rule->credential && !credential_find(known, slice_of(rule->credential)))
			return error_as(err, REASON_CONFIG,
			                "the rule %s names the credential %s; add that under "
			                "`credentials` in gatelatch.yaml, and restart the daemon",
			                rule->name, rule->credential);
	}
	return true;
}

/* The launcher keeps the CA, sealed, so that a jail's trust outlasts a restart of the daemon. */
static bool
open_ca(struct outlet *outlet, struct error *err)
{
	const json_t *limits = json_object_get(outlet->launch->params, "limits");
	double seconds =
	    json_number_value(json_object_get(json_object_get(limits, "seconds"), "value"));
	bool timed = seconds >= 1 && seconds < (double)LONGEST_CA_MS / SECOND_MS;
	const char *id = launch_text(outlet, "jail");
	const char *sealed = launch_text(outlet, "sealed");
	bool needed = false;

	for (size_t i = 0; i < outlet->rules.count; i++)
		needed |= egress_rule_inspects(&outlet->rules.items[i]);
	if (!needed)
		return true;
	outlet->ca = sealed ? ca_unseal(&outlet->egress->seal_key, id, slice_of(sealed))
	                    : ca_new(id, timed ? (int64_t)seconds * SECOND_MS : LONGEST_CA_MS);
	return outlet->ca || error_set(err, "cannot make the jail's CA");
}

static bool
adopt_token(struct outlet *outlet, struct error *err)
{
	const char *text = launch_text(outlet, "token");

	if (!text)
		return true;
	struct token *token = tokens_identify(outlet->egress->daemon->tokens, slice_of(text), err);

	if (!token)
		return false;
	outlet->token = token_hold(token);
	token_attend(token);
	return true;
}

/* Commands that share a network namespace can use each other's sockets, so they share its rules. */
static bool
join(struct outlet *outlet, struct outlet *holder, const json_t *allow, struct error *err)
{
	json_auto_t *held = holder ? egress_rules_describe(&holder->rules) : NULL;

	if (!holder || (allow && !json_equal(allow, held)) || launch_text(outlet, "token"))
		return error_as(err, REASON_CONFIG,
		                "a command that joins a held jail gets that jail's network; give "
		                "network.allow to `jail hold`, and hold the jail again");
	outlet->holder = outlet_hold(holder);
	return true;
}

bool
outlet_open(struct op *launch, const char *subject, struct slice who, struct outlet **out,
            struct error *err)
{
	struct egress *egress = launch->daemon->egress;
	const json_t *allow = json_object_get(launch->params, "allow");
	const char *joins = json_get_str(launch->params, "joins");
	struct outlet *holder = outlet_find(egress, "holds", joins, launch->peer.uid);

	if (!allow && !holder && !json_get_str(launch->params, "token"))
		return true;
	struct outlet *outlet = outlet_hold(NEW(struct outlet));

	outlet->egress = egress;
	outlet->launch = launch;
	outlet->subject = xstrdup(subject);
	buf_add(&outlet->who, who);
	if (joins ? join(outlet, holder, allow, err)
	          : read_rules(outlet, allow, err) && open_ca(outlet, err) &&
	                adopt_token(outlet, err)) {
		LIST_INSERT_HEAD(&egress->outlets, outlet, link);
		*out = outlet;
		return true;
	}
	outlet_release(outlet);
	return false;
}

static json_t *
placeholders(const struct outlet *outlet)
{
	const struct credentials *known = &outlet->egress->daemon->config->credentials;
	json_t *variables = json_object();

	for (size_t i = 0; i < outlet->rules.count; i++) {
		const struct credential *credential =
		    credential_find(known, slice_of(outlet->rules.items[i].credential));

		if (credential && credential->variable)
			json_object_set_new(
			    variables, credential->variable,
			    json_sprintf(PLACEHOLDER_PREFIX "%s", credential->name));
	}
	return variables;
}

void
outlet_offer(const struct outlet *outlet, struct buf *out)
{
	if (!outlet)
		return;
	const struct outlet *owner = outlet->holder ? outlet->holder : outlet;
	json_auto_t *offer = json_pack("{so}", "placeholders", placeholders(owner));
	autobuf struct buf certificate = { 0 };
	autobuf struct buf sealed = { 0 };

	if (owner->ca)
		ca_certificate(owner->ca, &certificate);
	if (outlet->ca)
		ca_seal(outlet->ca, &outlet->egress->seal_key, launch_text(outlet, "jail"),
		        &sealed);
	json_object_update_new(
	    offer, json_pack("{ss* ss*}", "ca", certificate.data, "sealed", sealed.data));
	emit_key(out, "egress");
	json_append(out, offer);
}

void
outlet_tell(const struct outlet *outlet, const char *message)
{
	autobuf struct buf item = { 0 };
	const struct outlet *each;

	buf_putc(&item, '{');
	emit_str(&item, "refused", message);
	buf_putc(&item, '}');
	LIST_FOREACH (each, &outlet->egress->outlets, link)
		if (each->holder == outlet || (each == outlet && !launch_text(each, "holds")))
			op_item(each->launch, buf_slice(&item));
}

void
outlet_close(struct outlet *outlet)
{
	if (!outlet)
		return;
	struct daemon *daemon = outlet->egress->daemon;

	/* A daemon that stops leaves its jails running, and their tokens wait for the next. */
	if (outlet->token && outlet->token->state == TOKEN_LIVE && !daemon->stopping)
		tokens_expire(daemon->tokens, outlet->token,
		              &(struct actor){ outlet->launch->user }, NULL, NULL);
	LIST_REMOVE(outlet, link);
	outlet->launch = NULL;
	permits_free(outlet);
	outlet_release(outlet);
}

void
egress_describe(const struct egress *egress, json_t *jails)
{
	const struct outlet *outlet;

	LIST_FOREACH (outlet, &egress->outlets, link)
		if (outlet->rules.count > 0)
			json_array_append_new(
			    jails, json_pack("{ss* ss so}", "name", launch_text(outlet, "policy"),
			                     "running", launch_text(outlet, "jail"), "allow",
			                     egress_rules_describe(&outlet->rules)));
}
