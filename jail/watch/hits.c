/* What a jail runs into: blocked system calls, and its limits. */
#include <signal.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "jail/guarded/writer.h"
#include "jail/seccomp/trace.h"
#include "jail/watch/private.h"

void
watch_hit(struct watch *watch, enum resource resource, int64_t times)
{
	const char *name = resource_names[resource];

	if (times <= 0)
		return;
	record_count(&watch->launch->record, "limit", name, times,
	             json_pack("{s:s}", "limit", name));
	watch_tell_host(watch, &(struct message){ MESSAGE_LIMIT, (int)resource, .times = times });
}

void
watch_blocked(struct watch *watch, const char *name)
{
	struct message message = { MESSAGE_BLOCKED };

	record_count(&watch->launch->record, "blocked", name, 1,
	             json_pack("{s:s}", "syscall", name));
	error_fill(&message.error, "", 0, "%s", name);
	watch_tell_host(watch, &message);
}

void
watch_look_for_hits(struct watch *watch)
{
	struct statfs scratch;

	for (enum resource resource = 0; resource < CGROUP_RESOURCES; resource++) {
		int64_t hits = limits_hits(&watch->launch->limits, resource);

		watch_hit(watch, resource, hits - watch->hits[resource]);
		watch->hits[resource] = hits;
	}
	bool full = fstatfs(watch->launch->scratch, &scratch) == 0 &&
	            (scratch.f_bavail == 0 || scratch.f_ffree == 0);

	watch_hit(watch, RESOURCE_DISK, full && !watch->disk_full);
	watch->disk_full = full;
}

void
watch_meter_memory(struct watch *watch)
{
	const struct launch *launch = watch->launch;
	int64_t pause;

	watch_hit(watch, RESOURCE_MEMORY,
	          meter_enforce(&launch->meter, limits_enforced(&launch->limits, RESOURCE_MEMORY),
	                        &pause));
	watch->next_metering = clock_steady() + pause;
}

void
watch_note_last_hits(struct watch *watch)
{
	const struct limit *limits = watch->launch->limits.each;
	int status = watch->ended->value;
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

	watch_look_for_hits(watch);
	watch_hit(watch, RESOURCE_DISK,
	          number == SIGXFSZ && !watch->disk_full &&
	              limits[RESOURCE_DISK].mechanism == BY_TMPFS_AND_RLIMIT);
	watch_hit(watch, RESOURCE_CPU,
	          number == SIGXCPU && limits[RESOURCE_CPU].mechanism == BY_RLIMIT);
}

static bool
answer_call(struct watch *watch, int fd, int events, bool trace)
{
	struct record *record = &watch->launch->record;
	struct held_call call;
	struct stat info;

	if (events != POLLIN || fstat(fd, &info) < 0)
		return false;
	autoclose int relayed = S_ISSOCK(info.st_mode) ? writer_take_blocked(fd, &call) : -1;
	int listener = S_ISSOCK(info.st_mode) ? relayed : fd;

	if (relayed < 0 && !call_take(listener, &call))
		return true;
	if (trace && trace_covers(&call)) {
		json_t *problem = trace_judge(&call);

		call_continue(listener, &call);
		if (problem)
			record_count(record, "path", json_get_str(problem, "path"), 1, problem);
		return true;
	}
	syscall_refuse(listener, &call);
	if (!watch->launch->vm.on || !vm_expects(call.name))
		watch_blocked(watch, call.name);
	return true;
}

bool
watch_on_call(struct watch *watch, int fd, int events)
{
	return answer_call(watch, fd, events, watch->launch->request->trace);
}

bool
watch_on_inherited_call(struct watch *watch, int fd, int events)
{
	if (answer_call(watch, fd, events, false))
		return true;
	close(fd);
	return false;
}
