/* The command's process, from the keeper's fork to its exec. */
#include <sys/prctl.h>

#include "base/alloc.h"
#include "jail/guarded/writer.h"
#include "jail/inside/network.h"
#include "jail/inside/root.h"
#include "jail/kernel.h"
#include "jail/seccomp/filter.h"
#include "jail/streams.h"

/* A copy, since setenv would reuse the list that it replaces. */
static char **
take_environment(void)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;
	char **copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t i = 0; i < count; i++)
		copy[i] = environ[i];
	clearenv();
	return copy;
}

static bool
inherit_environment(const struct launch *launch, char *const *outside)
{
	for (size_t i = 0; outside[i]; i++) {
		struct slice entry = slice_of(outside[i]);
		struct slice name;

		if (slice_split(&entry, '=', &name) && name.len > 0 && entry.ptr &&
		    (jail_policy_inherits(launch->policy, name) ||
		     !launch_has(launch, LAYER_ENVIRONMENT)) &&
		    putenv(outside[i]) != 0)
			return false;
	}
	return true;
}

static bool
set_variables(const struct node *map)
{
	for (size_t i = 0; map && i < map->count; i++)
		if (setenv(map->children[i].key, map->children[i].text, 1) < 0)
			return false;
	return true;
}

/* The JVM sizes its heap by a cgroup or else by the machine, and so would die under an rlimit. */
static bool
advise_java(const struct limit *memory)
{
	autofree char *options = xasprintf("-XX:MaxRAM=%lldm", (long long)memory->value);

	return memory->mechanism != BY_RLIMIT || setenv("JAVA_TOOL_OPTIONS", options, 1) == 0;
}

static bool
set_environment(const struct launch *launch)
{
	autofree char **outside = take_environment();
	const char *name;
	json_t *value;

	if (setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1) < 0 ||
	    setenv("HOME", JAIL_HOME, 1) < 0 ||
	    !advise_java(&launch->limits.each[RESOURCE_MEMORY]) ||
	    !inherit_environment(launch, outside) ||
	    !jail_network_set_environment(&launch->network))
		return false;
	for (size_t i = 0; i < COUNT(launch->policy->environment); i++)
		if (!set_variables(launch->policy->environment[i]))
			return false;
	json_object_foreach (launch->request->environment, name, value)
		if (setenv(name, json_string_value(value), 1) < 0)
			return false;
	return true;
}

static bool
enter_workdir(const struct launch *launch, struct error *err)
{
	const char *folder = launch->request->workdir;

	if (!folder)
		folder = launch->policy->workdir;
	if (!folder)
		folder = access("/workspace", X_OK) == 0 ? "/workspace" : JAIL_HOME;
	return chdir(folder) == 0 ||
	       error_sys(err, "cannot work in %s, a path inside the jail", folder);
}

static bool
drop_privileges(void)
{
	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
		continue;
	return errno == EINVAL && capabilities_drop(0) &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/* All but the standard streams, a VM's job, and the channel, which closes itself at the exec. */
static bool
close_descriptors(const struct launch *launch)
{
	int kept[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, launch->setup, launch->vm.job };

	return !launch_has(launch, LAYER_DESCRIPTORS) || close_all_but(kept, COUNT(kept));
}

/* Returns where the launcher hears of blocked calls, or -1. */
static int
filter_calls(const struct launch *launch, int writer, struct error *err)
{
	if (writer < 0)
		return filter_install(launch->request->trace ? FILTER_TRACE : FILTER_PLAIN, err);
	autoclose int listener =
	    filter_install(launch->request->gateway ? FILTER_GATEWAY : FILTER_GUARDED, err);

	if (listener < 0)
		return -1;
	if (writer_hand_over(writer, listener))
		return writer;
	error_fill(err, "", errno, "cannot reach the jail's keeper");
	return -1;
}

static bool
confine(struct launch *launch, int network, int writer, struct fds *handed, struct error *err)
{
	const struct jail_request *request = launch->request;
	struct landlock rules;

	if (!request->hold && !streams_protect(launch->setup, err))
		return false;
	if (!landlock_open(&rules, launch->landlock_abi, launch->policy->loopback, request->join,
	                   err))
		return false;
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		landlock_grant_stream(&rules, stream);
	if (!root_enter(launch, &rules, err))
		return false;
	handed->fd[handed->count++] = launch->scratch;
	if (launch_is_metered(launch)) {
		if (!meter_open(&launch->meter, err))
			return false;
		handed->fd[handed->count++] = launch->meter.proc;
		handed->fd[handed->count++] = launch->meter.segments;
	}
	if (network >= 0 && (handed->fd[handed->count++] = network_enter(network, err)) < 0)
		return false;
	if (launch_makes_network(launch) &&
	    !jail_network_listen(&launch->network, launch->setup, err))
		return false;
	if (setsid() < 0 || !set_environment(launch) || !drop_privileges())
		return error_sys(err, "cannot drop the launcher's privileges");
	if (!enter_workdir(launch, err) ||
	    (launch->vm.on &&
	     !vm_describe(&launch->vm, request, &launch->sources, launch->setup, err)) ||
	    !limits_apply(&launch->limits, err) ||
	    (launch_has(launch, LAYER_LANDLOCK) && !landlock_enforce(&rules, err)))
		return false;
	if (!launch_has(launch, LAYER_SECCOMP))
		return true;
	int calls = filter_calls(launch, writer, err);

	handed->fd[handed->count++] = calls;
	return calls >= 0;
}

static _Noreturn void
execute(const struct launch *launch)
{
	const char *const *command = launch->request->command;
	struct error err;

	execvp(command[0], (char *const *)command);
	if (errno != ENOENT) {
		error_fill(&err, "", errno, "cannot run %s", command[0]);
		channel_fail(launch->setup, JAIL_CANNOT_EXEC, &err);
	}
	error_fill(&err, "", 0,
	           "%s: not found in the jail; if it or its interpreter lies outside "
	           "/usr, mount it in the policy",
	           command[0]);
	channel_fail(launch->setup, JAIL_NOT_FOUND, &err);
}

void
command_main(struct launch *launch, int network, int writer)
{
	const struct jail_request *request = launch->request;
	struct message message = { .type = MESSAGE_READY };
	struct fds handed = { 0 };
	struct error err;

	if (!confine(launch, network, writer, &handed, &err))
		channel_fail(launch->setup, JAIL_NOT_MADE, &err);
	if (!channel_send(launch->setup, &message, sizeof(message), &handed) ||
	    !close_descriptors(launch) || setrlimit(RLIMIT_NOFILE, &launch->files) < 0 ||
	    !channel_receive(launch->setup, &message, sizeof(message), NULL))
		_exit(JAIL_NOT_MADE);
	if (launch->vm.on)
		vm_execute(&launch->vm, launch->setup);
	if (request->hold)
		_exit(0);
	if (!request->body)
		execute(launch);
	fd_close(&launch->setup);
	_exit(request->body(request->body_ctx));
}
