#include "jail/follow.h"

#include <sys/wait.h>

static bool
has_same_limits(const struct jail_policy *a, const struct jail_policy *b)
{
	/* A VM's commands use the holder's SSH agent, which is made with the jail. */
	return a->loopback == b->loopback && a->vm == b->vm &&
	       (!a->vm || ssh_keys_wanted(&a->allow) == ssh_keys_wanted(&b->allow)) &&
	       memcmp(a->resources, b->resources, CGROUP_RESOURCES * sizeof(*a->resources)) == 0;
}

static _Noreturn void
listen_inside(struct launch *launch, int channel)
{
	struct error err;

	if (!share_enter(&launch->share, &err) ||
	    !jail_network_open_sockets(&launch->network, channel, &err))
		channel_fail(channel, JAIL_NOT_MADE, &err);
	channel_tell(channel, MESSAGE_READY, 0);
	_exit(0);
}

/* From a child, since whoever enters the jail's namespaces cannot leave them. */
static bool
listen_again(struct launch *launch, struct error *err)
{
	autoclose int ours = -1;
	autoclose int theirs = -1;
	struct message message = { 0 };
	CLEANUP(fds_close) struct fds fds = { 0 };
	bool heard;

	jail_network_change(&launch->network, &launch->followed->allow);
	if (!launch->record.egress || !launch->keeper)
		return true;

	pid_t child = channel_open(&ours, &theirs) ? fork() : -1;

	if (child < 0)
		return error_sys(err, "cannot start a process to enter the jail's network");
	if (child == 0)
		listen_inside(launch, theirs);
	fd_close(&theirs);
	while ((heard = channel_receive(ours, &message, sizeof(message), &fds)) &&
	       message.type == MESSAGE_EGRESS && fds.count == 1)
		jail_network_keep(&launch->network, (enum egress_fd)message.value,
		                  fds.fd[--fds.count]);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (heard && message.type == MESSAGE_READY)
		return true;
	return error_set(err, "%s",
	                 heard ? message.error.text
	                       : "the process that enters the jail's network was killed");
}

enum following
follow_policy(struct launch *launch, bool asked, struct error *err)
{
	const struct jail_request *request = launch->request;
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *policy = request->reload(request->event_ctx, err);

	if (!policy)
		return FOLLOW_FAILED;

	uint32_t before = launch->policy_seen;

	launch->policy_seen = slice_hash(buf_slice(&policy->text));
	if (!asked && launch->policy_seen != before)
		return FOLLOW_SAME;
	if (!has_same_limits(policy, launch->policy)) {
		error_set(err, "the policy's resources, loopback or isolation have changed");
		return FOLLOW_ENDS;
	}
	launch->idle = policy->idle;

	json_auto_t *old = egress_rules_describe(launch->network.rules);
	json_auto_t *new = egress_rules_describe(&policy->allow);

	if (json_equal(old, new))
		return FOLLOW_SAME;
	if (!record_change_rules(&launch->record, policy, err))
		return FOLLOW_FAILED;
	jail_policy_free(launch->followed);
	launch->followed = TAKE(policy);
	launch->share.egress = launch->record.egress != NULL;
	return listen_again(launch, err) ? FOLLOW_CHANGED : FOLLOW_ENDS;
}
