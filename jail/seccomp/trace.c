#include "jail/seccomp/trace.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"
#include "jail/seccomp/traced.h"

bool
trace_covers(const struct held_call *call)
{
	return traced_call(call->name) != NULL;
}

/* NULL for an empty path, or one that cannot be read. */
static char *
path_of(int process, const struct held_call *call, unsigned argument)
{
	const __u64 *arguments = call->notice.data.args;
	int folder = argument > 0 ? (int)arguments[argument - 1] : AT_FDCWD;
	autoclose int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
	autofree char *link = folder == AT_FDCWD ? xstrdup("cwd") : xasprintf("fd/%d", folder);
	char path[PATH_MAX] = "";
	char start[PATH_MAX] = "";

	if (memory < 0 || pread(memory, path, sizeof(path) - 1, (off_t)arguments[argument]) <= 0 ||
	    !path[0] ||
	    (path[0] != '/' && readlinkat(process, link, start, sizeof(start) - 1) <= 0))
		return NULL;
	return path_normal(start, path);
}

static bool
is_readonly(int fd)
{
	struct statvfs system;

	return fstatvfs(fd, &system) == 0 && (system.f_flag & ST_RDONLY);
}

/* The idmapped and the unmapped alike show the launcher their owner as the host sees it. */
static bool
is_forbidden(int process, int fd, bool writes)
{
	struct stat owner;
	struct stat info;

	if (fstat(process, &owner) < 0 || fstat(fd, &info) < 0)
		return false;
	mode_t bit = writes ? S_IWOTH : S_IROTH;

	return !(info.st_mode & (info.st_uid == owner.st_uid ? bit << 6 : bit | bit << 3));
}

static const char *
problem_with(int process, const char *path, bool opens, bool writes, bool creates)
{
	autoclose int root = openat(process, "root", O_PATH | O_CLOEXEC);
	autoclose int fd = open_in_root(root, path);

	if (fd >= 0 && writes && is_readonly(fd))
		return "refused";
	if (fd >= 0)
		return opens && is_forbidden(process, fd, writes) ? "refused" : NULL;
	if (errno != ENOENT)
		return errno == EACCES ? "refused" : NULL;
	if (!creates)
		return "missing";

	autofree char *parent_path = path_normal(path, "..");
	autoclose int parent = open_in_root(root, parent_path);

	if (parent < 0)
		return "missing";
	return is_readonly(parent) ? "refused" : NULL;
}

json_t *
trace_judge(const struct held_call *call)
{
	const struct traced_call *traced = traced_call(call->name);
	bool opens = traced->intent == INTENT_OPEN;
	int flags = opens ? (int)call->notice.data.args[traced->path + 1] : 0;
	bool creates = traced->intent == INTENT_WRITE || (flags & O_CREAT);
	bool writes = traced->intent == INTENT_WRITE || (flags & O_ACCMODE) != O_RDONLY;
	autofree char *folder = xasprintf("/proc/%u", call->notice.pid);
	autoclose int process = open(folder, O_PATH | O_CLOEXEC);
	autofree char *path = path_of(process, call, traced->path);

	/* These lead through /proc/self, which is someone else from out here. */
	if (!path || path_within(path, "/proc") || path_within(path, "/dev/fd") ||
	    slice_starts(slice_of(path), "/dev/std"))
		return NULL;
	const char *problem = problem_with(process, path, opens, writes, creates);

	if (!problem)
		return NULL;
	return json_pack("{s:o, s:s, s:b}", "path", json_text(slice_of(path)), "problem", problem,
	                 "onHost", access(path, F_OK) == 0);
}
