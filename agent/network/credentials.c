/* The credentials in gatelatch.yaml, which are read again whenever that file changes. */
#include "agent/network/private.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/emit.h"
#include "base/home.h"
#include "base/path.h"

/* A key is read again for each request, so one that is missing now need not stop the daemon. */
static void
check_key(const struct networks_env *env, const struct credential *credential)
{
	CLEANUP(buf_wipe) struct buf key = { 0 };
	struct error err;

	if (credential_read(credential, &key, &err))
		redactor_know(env->redactor, buf_slice(&key));
	else
		daemon_warn("%s", err.text);
}

static void
check_keys(const struct networks_env *env)
{
	for (size_t i = 0; i < env->config->credentials.count; i++)
		check_key(env, &env->config->credentials.items[i]);
	for (size_t i = 0; i < env->config->storages.count; i++)
		check_key(env, &env->config->storages.items[i].key);
}

/* Whether it differs from the last look. */
static bool
look_at_config(struct networks *networks)
{
	autofree char *path = path_join(networks->env.config->home, CONFIG_FILE);
	struct stat old = networks->config_seen, *now = &networks->config_seen;

	return stat(path, now) == 0 && (now->st_ino != old.st_ino || now->st_size != old.st_size ||
	                                now->st_ctim.tv_sec != old.st_ctim.tv_sec ||
	                                now->st_ctim.tv_nsec != old.st_ctim.tv_nsec);
}

/* It may have changed since the daemon loaded it, and before this first look. */
void
credentials_follow(struct networks *networks)
{
	look_at_config(networks);
	(void)!config_reload_credentials(networks->env.config, &networks->config_fault);
	check_keys(&networks->env);
}

void
networks_refresh(struct networks *networks)
{
	struct error *fault = &networks->config_fault;
	autobuf struct buf members = { 0 };

	if (!look_at_config(networks))
		return;
	fault->text[0] = '\0';

	bool reloaded = config_reload_credentials(networks->env.config, fault);

	emit_str(&members, "event", reloaded ? "reloaded" : "refused");
	redact_emit_text(networks->env.redactor, &members, "message",
	                 slice_of(reloaded ? NULL : fault->text));
	store_append(networks->env.store, "credentials", buf_slice(&members));
	if (!reloaded) {
		daemon_warn("the old credentials stay in force: %s", fault->text);
		return;
	}
	proxied_find_credentials(networks);
	check_keys(&networks->env);
}

const char *
config_fault_hint(const struct networks *networks)
{
	return networks->config_fault.text[0]
	           ? ", whose last change has an error that the daemon has logged"
	           : "";
}

bool
credentials_known(const struct networks *networks, const struct egress_rules *rules,
                  struct error *err)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct egress_rule *rule = &rules->items[i];

		if (rule->credential && strcmp(rule->credential, ALL_SWAPS) != 0 &&
		    !credential_find(&networks->env.config->credentials,
		                     slice_of(rule->credential)))
			return error_as(
			    err, REASON_CONFIG,
			    "the rule %s names the credential %s; add that under `credentials` in "
			    "gatelatch.yaml%s",
			    rule->name, rule->credential, config_fault_hint(networks));
	}
	return true;
}
