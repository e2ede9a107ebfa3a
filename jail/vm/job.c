/* Telling the guest what to run: the jail that has been made here, as a policy of its own. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json_path.h"
#include "jail/egress/egress.h"
#include "jail/vm.h"
#include "jail/vm/wire.h"

#define DEFAULT_MEMORY_MB 2048
#define DEFAULT_CPUS 4

static json_t *
list_of(const char *const *texts)
{
	json_t *list = json_array();

	for (size_t i = 0; texts[i]; i++)
		json_array_append_new(list, json_string(texts[i]));
	return list;
}

/* The host's jail still refuses what mode subfolders or guarded does. */
static json_t *
describe_mount(const struct jail_mount *mount)
{
	return json_pack("{ss+ ss sb so}", "source", VM_VIEW, mount->target, "mode",
	                 mount->mode == MOUNT_RO ? "ro" : "rw", "optional", mount->optional,
	                 "aliases", list_of(mount->aliases));
}

static json_t *
describe_files(const struct jail_policy *policy)
{
	static const char *const for_network[] = { RESOLVER_FILE, TRUST_FOLDER, SSH_KNOWN_HOSTS };
	json_t *mounts = json_object();
	json_t *scratch = json_array();

	for (size_t i = 0; i < COUNT(for_network); i++)
		if (access(for_network[i], F_OK) == 0 &&
		    !jail_policy_mount_at(policy, for_network[i]))
			json_object_set_new(mounts, for_network[i],
			                    json_pack("{ss+}", "source", VM_VIEW, for_network[i]));
	if (access(SSH_AGENT_SOCKET, F_OK) == 0)
		json_object_set_new(mounts, SSH_AGENT_SOCKET,
		                    json_pack("{ss sb}", "source", VM_SSH_AGENT, "optional", true));
	for (size_t i = 0; i < policy->mount_count; i++) {
		const struct jail_mount *mount = &policy->mounts[i];

		if (mount->source)
			json_object_set_new(mounts, mount->target, describe_mount(mount));
		else
			json_array_append_new(scratch, json_string(mount->target));
	}
	return json_pack("{so so}", "mounts", mounts, "writable", scratch);
}

/* The host keeps the time, shares out the CPU, and decides when the VM is idle. */
static json_t *
describe_policy(const struct jail_request *request)
{
	static const enum resource in_guest[] = { RESOURCE_MEMORY, RESOURCE_PROCESSES,
		                                  RESOURCE_DISK };
	const struct jail_policy *policy = request->policy;
	autofree char *folder = getcwd(NULL, 0);
	json_t *resources = json_object();

	for (size_t i = 0; i < COUNT(in_guest); i++)
		if (policy->resources[in_guest[i]])
			json_object_set_new(resources, resource_names[in_guest[i]],
			                    json_integer(policy->resources[in_guest[i]]));
	return json_pack("{so so s{sb} s{s[s] ss} s{sI} ss}", "filesystem", describe_files(policy),
	                 "resources", resources, "network", "loopback", policy->loopback, "process",
	                 "allowedEnvironment", "*", "workdir", folder, "kernel", "landlockAbi",
	                 (json_int_t)policy->landlock_abi, "idle", "0");
}

static void
add_guard(struct buf *out, const struct source *source)
{
	const struct jail_mount *guard = source->guard;
	json_auto_t *names = json_pack("[oo]", list_of(guard->except), list_of(guard->folders));
	struct stat info;

	json_append(out, names);
	/* The cover falls off a hidden folder that the host replaces. */
	for (size_t i = 0; guard->hidden[i]; i++)
		if (fstatat(source->fd, guard->hidden[i], &info, 0) == 0)
			buf_printf(out, " %lu", info.st_ino);
}

/* Commands that may do the same to the same files share one view, and so its sockets and locks. */
static size_t
add_view(struct buf *out, const struct jail_policy *policy, const struct sources *sources)
{
	static const char *const changing[] = { CA_FILE, SSH_KNOWN_HOSTS, RESOLVER_FILE };
	size_t start = out->len;
	struct error missing;

	buf_int(out, policy->resources[RESOURCE_DISK]);
	for (size_t i = 0; i < COUNT(changing); i++) {
		buf_putc(out, '\0');
		(void)!file_read(changing[i], VM_MAX_IO, out, &missing);
	}
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->items[i];

		buf_printf(out, "%c%s%c%d %lu %lu", '\0', source->target, '\0', source->writable,
		           source->info.st_dev, source->info.st_ino);
		if (source->guard)
			add_guard(out, source);
	}
	return out->len - start;
}

/* Each emulated CPU slows the boot, so only a policy gets more than one of those. */
static int
count_cpus(const struct vm *vm, const struct jail_policy *policy)
{
	int64_t wanted = (policy->resources[RESOURCE_CPU] + 999) / 1000;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return 1;
	return (int)MIN(wanted ?: vm->kvm ? DEFAULT_CPUS : 1, CPU_COUNT(&allowed));
}

static void
describe_streams(struct job *job)
{
	struct stat out, err;

	job->one_output = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
	                  out.st_dev == err.st_dev && out.st_ino == err.st_ino;
	job->terminal = -1;
	for (int fd = STDERR_FILENO; fd >= 0 && !job->hold; fd--) {
		job->is_terminal[fd] =
		    tcgetattr(fd, &job->modes) == 0 && ioctl(fd, TIOCGWINSZ, &job->size) == 0;
		if (job->is_terminal[fd])
			job->terminal = fd;
	}
}

static size_t
add_texts(struct buf *out, const char *const *texts)
{
	size_t count = 0;

	for (; texts[count]; count++)
		buf_add(out, slice_at(texts[count], strlen(texts[count]) + 1));
	return count;
}

bool
vm_describe(struct vm *vm, const struct jail_request *request, const struct sources *sources,
            int launcher, struct error *err)
{
	json_auto_t *policy = describe_policy(request);
	int64_t memory = request->policy->resources[RESOURCE_MEMORY] ?: DEFAULT_MEMORY_MB;
	struct job job = {
		.launcher = launcher,
		.hold = request->hold,
		.join = request->join,
		.probe = request->probe,
		.kvm = vm->kvm,
		.memory_mb = (int)limits_guest_memory(memory),
		.cpus = count_cpus(vm, request->policy),
		.umask = umask(0),
	};
	autobuf struct buf text = { 0 };

	if (!policy)
		return error_set(err, "in a VM the working folder's name must be UTF-8");
	describe_streams(&job);
	json_append(&text, policy);
	buf_putc(&text, '\0');
	job.words = add_texts(&text, request->command);
	job.variables = add_texts(&text, (const char *const *)environ);
	if (json_object_size(json_at(policy, "filesystem.mounts")) > 0)
		job.view_size = add_view(&text, request->policy, sources);
	vm->job = memfd_create("job", 0);
	return (vm->job >= 0 && port_write(vm->job, slice_at(&job, sizeof(job))) &&
	        port_write(vm->job, buf_slice(&text)) && lseek(vm->job, 0, SEEK_SET) == 0) ||
	       error_sys(err, "cannot describe the command for the VM");
}

void
vm_execute(const struct vm *vm, int launcher)
{
	char number[16];
	struct error err;

	snprintf(number, sizeof(number), "%d", vm->job);
	fcntl(launcher, F_SETFD, 0);
	execle(VM_PROGRAM, "gatelatch-vm", number, NULL, (char *[]){ NULL });
	error_fill(&err, "", errno, "cannot run gatelatch-vm");
	channel_fail(launcher, JAIL_NOT_MADE, &err);
}
