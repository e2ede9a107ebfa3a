/* The launcher, up to the command's start and after its end. */
#include "jail/launch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/landlock.h"
#include "jail/features.h"
#include "jail/kernel.h"
#include "jail/streams.h"

static bool
check_landlock(struct launch *launch, struct error *err)
{
	launch->landlock_abi = landlock_abi();
	if (launch->landlock_abi == 0)
		return error_set(err, "this kernel has no Landlock; " LANDLOCK_CURE);
	if (launch->landlock_abi < launch->policy->landlock_abi)
		return error_set(err,
		                 "the policy needs Landlock ABI %d and this kernel has %d; run a "
		                 "newer kernel, or lower kernel.landlockAbi",
		                 (int)launch->policy->landlock_abi, launch->landlock_abi);
	return true;
}

/* TCP can be disconnected and dialled again, and a datagram names its own destination. */
static bool
is_local_stream(int fd)
{
	struct sockaddr_un peer = { 0 };
	socklen_t size = sizeof(peer);
	int type = 0;
	socklen_t type_size = sizeof(type);

	return getpeername(fd, (struct sockaddr *)&peer, &size) == 0 &&
	       peer.sun_family == AF_UNIX &&
	       getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type != SOCK_DGRAM;
}

static bool
prepare_stream(const struct launch *launch, int fd, struct error *err)
{
	struct statfs system;
	struct stat info;

	if (fstat(fd, &info) < 0 || fstatfs(fd, &system) < 0)
		return error_sys(err, "cannot examine descriptor %d", fd);
	if (S_ISDIR(info.st_mode))
		return error_set(err,
		                 "descriptor %d is a folder, which would lead out of the jail; "
		                 "mount the folder instead",
		                 fd);
	if (S_ISSOCK(info.st_mode) && !is_local_stream(fd))
		return error_set(err,
		                 "descriptor %d is a socket that the jail could point elsewhere on "
		                 "the host's network; pipe it through cat",
		                 fd);
	/* /dev/stdout opens a pipe anew, which takes its owner. Root loses nothing by this. */
	if (launch->identity.privileged && system.f_type == PIPEFS_MAGIC && info.st_uid == 0 &&
	    fchown(fd, launch->identity.uid, launch->identity.gid) < 0)
		return error_sys(err, "cannot give descriptor %d to the jail", fd);
	return true;
}

/* A command that joins a VM runs in it, whatever its own policy says. A body is our own code. */
static bool
choose_isolation(struct launch *launch, struct error *err)
{
	const struct jail_request *request = launch->request;

	if (request->join && launch->policy->vm && !launch->share.vm)
		return error_set(err,
		                 "the policy has isolation: vm, and the jail held as %s is no VM; "
		                 "hold it with this policy",
		                 request->join);
	launch->share.vm |= launch->policy->vm;
	if (!launch->share.vm || request->body)
		return true;
	launch->limits.for_vm = launch->record.in_vm = true;
	if (!vm_prepare(&launch->vm, request, &launch->identity, err))
		return false;
	if (!request->join)
		launch->record.accelerator = launch->vm.kvm ? "kvm" : "emulation";
	return true;
}

static bool
prepare(struct launch *launch, struct error *err)
{
	const struct jail_request *request = launch->request;

	if (request->without && !request->body)
		return error_set(err, "a command never runs with a layer left out");
	/* The holder would refuse the traced calls of what the command leaves behind. */
	if (request->trace && request->join)
		return error_set(err, "--trace needs a jail of its own; leave out --join");
	if (request->trace && jail_policy_guards(launch->policy))
		return error_set(err,
		                 "--trace cannot follow a guarded mount; try it with mode: rw");
	if (getrlimit(RLIMIT_NOFILE, &launch->files) < 0 ||
	    setrlimit(RLIMIT_NOFILE,
	              &(struct rlimit){ launch->files.rlim_max, launch->files.rlim_max }) < 0)
		return error_sys(err, "cannot raise the limit on open files");
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (!prepare_stream(launch, fd, err))
			return false;
	return check_landlock(launch, err) && (request->hold || streams_leave_terminal(err)) &&
	       (!request->hold || share_listen(&launch->share, request->hold, err)) &&
	       (!request->join ||
	        share_join(&launch->share, request->join, &launch->limits, err)) &&
	       choose_isolation(launch, err) &&
	       limits_choose(&launch->limits, launch->policy, launch->record.id, err) &&
	       jail_network_prepare(&launch->network, err);
}

static bool
open_sources(struct launch *launch, struct error *err)
{
	return sources_open(&launch->sources, launch->request, launch->vm.mounts, &launch->identity,
	                    err);
}

static int
new_namespaces(const struct launch *launch)
{
	if (launch->request->join)
		return 0;
	return CLONE_NEWUSER | CLONE_NEWPID | (launch_has(launch, LAYER_IPC) ? CLONE_NEWIPC : 0);
}

static bool
start_keeper(struct launch *launch, struct error *err)
{
	const struct jail_request *request = launch->request;
	autoclose int control = -1;
	autoclose int setup = -1;

	if (!channel_open(&launch->control, &control) || !channel_open(&launch->setup, &setup))
		return error_sys(err, "cannot open a channel to the jail");
	launch->keeper = fork_into(new_namespaces(launch));
	if (launch->keeper < 0)
		return error_set(err, "cannot make the jail's namespaces (%s); %s", strerror(errno),
		                 jail_namespace_cure());
	if (launch->keeper == 0) {
		close(launch->control);
		close(launch->setup);
		launch->control = control;
		launch->setup = setup;
		keeper_main(launch);
	}
	if ((!request->join && !identity_map(&launch->identity, launch->keeper, err)) ||
	    (launch_is_entered(launch) && !share_adopt(&launch->share, launch->keeper, err)))
		return false;
	channel_tell(launch->control, MESSAGE_GO, 0);
	return true;
}

static bool
await_ready(struct launch *launch, struct error *err)
{
	struct message message;
	CLEANUP(fds_close) struct fds fds = { 0 };
	bool heard;

	while ((heard = channel_receive(launch->setup, &message, sizeof(message), &fds)) &&
	       (message.type == MESSAGE_EGRESS || message.type == MESSAGE_INPUT) &&
	       fds.count == 1) {
		int fd = fds.fd[--fds.count];

		if (message.type == MESSAGE_INPUT)
			launch->input = fd;
		else
			jail_network_keep(&launch->network, (enum egress_fd)message.value, fd);
	}
	if (!heard)
		return error_set(err,
		                 "the jail was killed as it was being made; its limits may be too "
		                 "small");
	if (message.type != MESSAGE_READY) {
		*err = message.error;
		return false;
	}
	size_t next = 0;

	launch->scratch = take_fd(&fds.fd[next++]);
	if (launch_is_metered(launch)) {
		launch->meter.proc = take_fd(&fds.fd[next++]);
		launch->meter.segments = take_fd(&fds.fd[next++]);
	}
	if (launch_makes_network(launch) && launch_is_entered(launch))
		share_add(&launch->share, take_fd(&fds.fd[next]));
	next += launch_makes_network(launch);
	if (next < fds.count)
		launch->calls = take_fd(&fds.fd[next]);
	return true;
}

static bool
make(struct launch *launch, struct error *err)
{
	if (start_keeper(launch, err) && await_ready(launch, err))
		return true;
	/* AppArmor lets the namespace be made, and then denies whatever is done in it. */
	if (err->errnum == ENOSPC || err->errnum == EPERM || err->errnum == EACCES) {
		struct error cause = *err;

		error_fill(err, "", 0, "%s; %s", cause.text, jail_namespace_cure());
	}
	return false;
}

static int64_t
milliseconds(struct timeval time)
{
	return time.tv_sec * 1000 + time.tv_usec / 1000;
}

static json_t *
describe_end(const struct message *ended, int status, int64_t started)
{
	json_t *end = json_pack(
	    "{s:s, s:i, s:I, s:I, s:I}", "outcome", WIFSIGNALED(ended->value) ? "killed" : "exited",
	    "status", status, "wallMs", (json_int_t)(clock_steady() - started), "cpuMs",
	    (json_int_t)(milliseconds(ended->usage.ru_utime) + milliseconds(ended->usage.ru_stime)),
	    "maxRssKb", (json_int_t)ended->usage.ru_maxrss);

	if (WIFSIGNALED(ended->value))
		json_object_set_new(end, "signal", json_integer(WTERMSIG(ended->value)));
	return end;
}

static bool
fail(struct launch *launch, int status, const struct error *err)
{
	record_exit(&launch->record, json_pack("{s:s, s:i, s:o}", "outcome", "failed", "status",
	                                       status, "reason", json_text(slice_of(err->text))));
	return false;
}

static bool
run(struct launch *launch, int *status, struct error *err)
{
	int64_t started = clock_steady();
	struct message ended = { .value = JAIL_NOT_MADE };
	struct error refusal;
	bool replaces = launch->request->session;

	if (!prepare(launch, err))
		return false;
	/* The launch ends its session's last worker, which a wrong mount must not cost. */
	launch->record.fails = replaces && !open_sources(launch, err);
	if (!record_launch(&launch->record, limits_describe(&launch->limits), launch->landlock_abi,
	                   err))
		return false;
	/* The daemon writes its record in the meantime. Its own refusal would say less. */
	if (replaces ? launch->record.fails : !open_sources(launch, err))
		return record_await(&launch->record, &refusal) && fail(launch, *status, err);

	/* A jail with a way out needs the daemon's answer. Any other is built before that comes. */
	bool waits = jail_network_wanted(&launch->network);

	if (waits && !record_await(&launch->record, err))
		return false;
	launch->share.egress = launch->record.egress != NULL;

	bool made = make(launch, err);

	if (!waits && !record_await(&launch->record, &refusal)) {
		*err = refusal;
		return false;
	}
	if (!made)
		return fail(launch, *status, err);
	sources_close(&launch->sources);
	if (!launch_watch(launch, &ended, err)) {
		*status = ended.value;
		return fail(launch, *status, err);
	}
	*status = WIFSIGNALED(ended.value) ? 128 + WTERMSIG(ended.value) : WEXITSTATUS(ended.value);
	share_bequeath(&launch->share, launch->calls, *status != 0);
	record_exit(&launch->record, describe_end(&ended, *status, started));
	return true;
}

/*
 * A keeper that has reported the end is alone, and only waits for the kernel to unmount, a tenth of
 * a launch. It is left to init, unless its cgroup must go or it would be one of many.
 */
static bool
must_reap(const struct launch *launch)
{
	if (launch->lingers && launch->request->join)
		return false;
	for (size_t i = 0; i < CGROUP_RESOURCES; i++)
		if (launch->limits.groups[i].path)
			return true;
	return !launch->emptied || launch->request->join || launch->request->body;
}

static void
unmake(struct launch *launch)
{
	/* The end of its channels is what tells a keeper, in any state, to go. */
	fd_close(&launch->control);
	fd_close(&launch->setup);
	streams_return_input(&launch->input);
	fd_close(&launch->calls);
	fd_close(&launch->scratch);
	meter_close(&launch->meter);
	fds_close(&launch->share.namespaces);
	jail_network_leave(&launch->network);
	if (launch->keeper > 0 && must_reap(launch))
		TEMP_FAILURE_RETRY(waitpid(launch->keeper, NULL, 0));
	launch->keeper = 0;
}

void
launch_release(struct launch *launch)
{
	unmake(launch);
	record_released(&launch->record, true);
}

bool
launch_restore(struct launch *launch, struct error *err)
{
	if (!open_sources(launch, err) || !make(launch, err))
		return false;
	sources_close(&launch->sources);
	record_released(&launch->record, false);
	return true;
}

static void
launch_close(struct launch *launch)
{
	share_close(&launch->share);
	unmake(launch);
	jail_network_close(&launch->network);
	limits_close(&launch->limits);
	sources_close(&launch->sources);
	record_close(&launch->record);
	vm_close(&launch->vm);
	jail_policy_free(launch->followed);
}

bool
jail_run(const struct jail_request *request, int *status, struct error *err)
{
	CLEANUP(launch_close)
	struct launch launch = {
		.request = request,
		.policy = request->policy,
		.idle = request->policy->idle,
		.identity = request->host ? IDENTITY_IN_GUEST : identity_choose(),
		.meter = METER_NONE,
		.share = SHARE_NONE,
		.vm.job = -1,
		.network = jail_network_init(request, &launch.record, &launch.share),
		.control = -1,
		.setup = -1,
		.input = -1,
		.calls = -1,
		.scratch = -1,
	};

	/* Inherited as ignored, it would make the kernel discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
	limits_init(&launch.limits);
	record_init(&launch.record, request);
	*status = JAIL_NOT_MADE;
	return run(&launch, status, err);
}
