#include "jail/secrets.h"

#include <sys/wait.h>

#include "base/env.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "config/openclaw.h"
#include "jail/channel.h"
#include "jail/egress/ssh_agent.h"
#include "jail/policy/protected.h"
#include "jail/system_paths.h"

static void
protect_openclaw(struct protected_set *set)
{
	const char *homes[] = { env_value("HOME"), env_value("OPENCLAW_HOME") };
	const char *state = env_value("OPENCLAW_STATE_DIR");
	const char *config = env_value("OPENCLAW_CONFIG_PATH");

	for (size_t i = 0; i < COUNT(homes); i++) {
		autofree char *folder = homes[i] ? path_join(homes[i], ".openclaw") : NULL;

		if (folder)
			protected_add_openclaw(set, folder);
	}
	if (state)
		protected_add_openclaw(set, state);
	if (config)
		protected_add_openclaw_config(set, config);
}

static void
protect_ssh_keys(struct protected_set *set, const struct egress_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		protected_add(set, rules->items[i].ssh_key, "a rule's sshKey");
	if (ssh_keys_wanted(rules))
		protected_add(set, SSH_AGENT_FOLDER "*", "the agent of a rule's sshKey");
}

/* Where the environment says that this user's gateway is. */
struct whereabouts {
	const char *home;
	char *state;
	char *config;
};

static struct whereabouts
whereabouts_find(void)
{
	const char *home = env_value("OPENCLAW_HOME") ?: env_value("HOME") ?: "/";
	const char *named = env_value("OPENCLAW_CONFIG_PATH");
	char *state = openclaw_expand_home(home, env_value("OPENCLAW_STATE_DIR") ?: "~/.openclaw");
	char *config =
	    named ? openclaw_expand_home(home, named) : path_join(state, "openclaw.json");

	return (struct whereabouts){ home, state, config };
}

static void
whereabouts_free(struct whereabouts *gateway)
{
	free(gateway->state);
	free(gateway->config);
}

static bool
protect_config_files(struct protected_set *set, const struct whereabouts *gateway,
                     struct error *err)
{
	autobuf struct buf text = { 0 };
	CLEANUP(openclaw_cleanup) struct openclaw *oc = NULL;

	if (file_read(gateway->config, OPENCLAW_MAX_FILE, &text, err))
		oc = openclaw_parse_at(gateway->config, buf_slice(&text), gateway->state,
		                       gateway->home, err);
	if (!oc)
		return error_wrap(err, "cannot tell which files hold the gateway's secrets");
	protected_add_openclaw_files(set, oc);
	return true;
}

static bool
check_mounts(struct protected_set *set, const struct jail_policy *policy, struct error *err)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		if (policy->mounts[i].source &&
		    !protected_check_aliases(set, policy->mounts[i].source,
		                             policy->mounts[i].hidden, err))
			return false;
	return true;
}

/*
 * A daemon of another user cannot read the gateway's config, to see which files it leads to. A
 * child reads it here, since it holds the gateway's token and the jail starts as a copy of this
 * process.
 */
static bool
check_mounts_by_config(struct protected_set *set, const struct jail_policy *policy,
                       const struct whereabouts *gateway, struct error *err)
{
	autoclose int ours = -1;
	autoclose int theirs = -1;
	pid_t child = channel_open(&ours, &theirs) ? fork() : -1;
	struct message verdict;

	if (child < 0)
		return error_sys(err, "cannot start a process to read the gateway's config");
	if (child == 0) {
		if (!protect_config_files(set, gateway, err) || !check_mounts(set, policy, err))
			channel_fail(theirs, JAIL_NOT_MADE, err);
		channel_tell(theirs, MESSAGE_GO, 0);
		_exit(0);
	}
	fd_close(&theirs);

	bool answered = channel_receive(ours, &verdict, sizeof(verdict), NULL);

	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (!answered)
		return error_set(err, "the process that reads %s was killed", gateway->config);
	if (verdict.type != MESSAGE_GO)
		*err = verdict.error;
	return verdict.type == MESSAGE_GO;
}

static bool
mounts_the_host(const struct jail_policy *policy)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		if (policy->mounts[i].source)
			return true;
	return false;
}

bool
secrets_check(const struct jail_request *request, struct error *err)
{
	CLEANUP(protected_free) struct protected_set set = { 0 };
	struct error no_home;
	autofree char *home = home_find(request->home, &no_home);

	protected_add(&set, home, "gatelatch's state");
	protected_add(&set, request->socket, "gatelatch's socket");
	protected_add(&set, SYSTEM_SOCKETS, "gatelatch's sockets");
	if (request->gateway)
		return check_mounts(&set, request->policy, err);
	protect_openclaw(&set);
	protect_ssh_keys(&set, &request->policy->allow);
	for (size_t i = 0; system_paths[i]; i++)
		if (!protected_check(&set, system_paths[i], NULL, err))
			return error_set(err,
			                 "every jail can read %s, so move the state of gatelatch "
			                 "and the gateway, and any sshKey, out of it",
			                 system_paths[i]);
	if (!mounts_the_host(request->policy))
		return true;

	CLEANUP(whereabouts_free) struct whereabouts gateway = whereabouts_find();

	/* No gateway of this user runs on a config that it cannot read. */
	return access(gateway.config, R_OK) == 0
	           ? check_mounts_by_config(&set, request->policy, &gateway, err)
	           : check_mounts(&set, request->policy, err);
}
