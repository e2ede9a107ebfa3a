#include "jail/inside/root.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/file.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"
#include "jail/system_paths.h"

/*
 * One tmpfs holds the root and all scratch space, so one size bounds them. It is put together over
 * the host's /proc, which always exists and is never a source.
 */
#define STAGE "/proc"
#define ROOT STAGE "/root"

#define TEXT_OF(number) #number
#define TEXT(macro) TEXT_OF(macro)
#define ID TEXT(JAIL_ID)

struct builder {
	const struct launch *launch;
	const struct landlock *rules;
	int root;
};

static const struct {
	const char *path;
	const char *text;
} files[] = {
	{ ROOT "/etc/passwd", "jail:x:" ID ":" ID ":jail:" JAIL_HOME ":/bin/sh\n"
	                      "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n" },
	{ ROOT "/etc/group", "jail:x:" ID ":\nnogroup:x:65534:\n" },
	{ ROOT "/etc/hosts", "127.0.0.1 localhost jail\n::1 localhost\n" },
};

static const struct {
	const char *path;
	const char *target;
} links[] = {
	{ ROOT "/dev/fd", "/proc/self/fd" },       { ROOT "/dev/stdin", "/proc/self/fd/0" },
	{ ROOT "/dev/stdout", "/proc/self/fd/1" }, { ROOT "/dev/stderr", "/proc/self/fd/2" },
	{ ROOT "/dev/ptmx", "pts/ptmx" },
};

static const char *const folders[] = { ROOT "/etc", ROOT "/proc", ROOT "/dev", ROOT "/dev/pts" };
static const char *const devices[] = {
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
};

static int
open_or_make(int parent, const char *name, bool folder)
{
	int fd = open_exact(parent, name, 0);

	if (fd >= 0 || errno != ENOENT)
		return fd;
	if ((folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return open_exact(parent, name, 0);
}

/* A name at a time, since the path may cross a mount whose symlinks an earlier jail wrote. */
static int
mount_point(const struct builder *builder, const char *target, bool folder)
{
	struct slice rest = slice_skip(slice_of(target), 1);
	struct slice part;
	int fd = -1;

	while (slice_split(&rest, '/', &part)) {
		autofree char *name = slice_dup(part);
		autoclose int parent = fd;

		fd =
		    open_or_make(parent < 0 ? builder->root : parent, name, folder || rest.len > 0);
		if (fd < 0)
			break;
	}
	return fd;
}

static bool
attach(const struct builder *builder, int tree, const char *target, enum grant grant,
       struct error *err)
{
	struct stat info;

	if (tree < 0 || fstat(tree, &info) < 0)
		return error_sys(err, "cannot prepare %s", target);
	autoclose int point = mount_point(builder, target, S_ISDIR(info.st_mode));

	if (point < 0 && errno == EROFS)
		return error_set(err,
		                 "%s lies in a read-only mount and does not exist there; create "
		                 "it in that mount's source",
		                 target);
	if (point < 0 && errno == ELOOP)
		return error_set(err,
		                 "cannot mount on %s, which has a symlink in it; name the real "
		                 "path inside the jail",
		                 target);
	if (point < 0 ||
	    move_mount(tree, "", point, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) <
	        0 ||
	    !landlock_grant(builder->rules, tree, S_ISSOCK(info.st_mode) ? GRANT_SOCKET : grant))
		return error_sys(err, "cannot mount on %s", target);
	return true;
}

static bool
grant_path(const struct builder *builder, const char *path, enum grant grant)
{
	autoclose int fd = open(path, O_PATH | O_CLOEXEC);

	return fd >= 0 && landlock_grant(builder->rules, fd, grant);
}

static bool
make_skeleton(const struct builder *builder, struct error *err)
{
	const struct jail_request *request = builder->launch->request;
	const char *run = request->join ? json_get_str(request->labels, "run") : NULL;

	for (size_t i = 0; i < COUNT(folders); i++)
		if (mkdir(folders[i], 0755) < 0)
			return error_sys(err, "cannot make the jail's root");
	for (size_t i = 0; i < COUNT(links); i++)
		if (symlink(links[i].target, links[i].path) < 0)
			return error_sys(err, "cannot make the jail's /dev");
	for (size_t i = 0; i < COUNT(files); i++) {
		autoclose int fd = open(files[i].path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

		if (fd < 0 || !fd_write_all(fd, slice_of(files[i].text), err))
			return error_sys(err, "cannot make the jail's /etc");
	}
	if (run && *run && symlink(run, ROOT JAIL_RUN_LINK) < 0)
		return error_sys(err, "cannot note the label run in the jail");
	if (!landlock_grant(builder->rules, builder->root, GRANT_LIST) ||
	    !grant_path(builder, ROOT "/etc", GRANT_READ))
		return error_sys(err, "cannot add a Landlock rule");
	return true;
}

static bool
mount_device(const char *device, struct error *err)
{
	autofree char *point = xasprintf(ROOT "%s", device);

	return (mknod(point, S_IFREG | 0644, 0) == 0 &&
	        mount(device, point, NULL, MS_BIND, NULL) == 0) ||
	       error_sys(err, "cannot mount %s", device);
}

static bool
mount_devices(const struct builder *builder, struct error *err)
{
	for (size_t i = 0; i < COUNT(devices); i++)
		if (!mount_device(devices[i], err))
			return false;
	if (builder->launch->vm.kvm && !mount_device(KVM_DEVICE, err))
		return false;
	if (mount("devpts", ROOT "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
	          "newinstance,ptmxmode=0666,max=64") < 0 ||
	    !grant_path(builder, ROOT "/dev", GRANT_DEVICE))
		return error_sys(err, "cannot mount /dev/pts");
	return true;
}

static bool
mount_proc(const struct builder *builder, struct error *err)
{
	if (mount("proc", ROOT "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return error_sys(err, "cannot mount /proc (in Docker, add --security-opt "
		                      "systempaths=unconfined)");
	/* No namespace hides the names of the user's keys. */
	if ((mount("/dev/null", ROOT "/proc/keys", NULL, MS_BIND, NULL) < 0 && errno != ENOENT) ||
	    !grant_path(builder, ROOT "/proc", GRANT_READ))
		return error_sys(err, "cannot prepare /proc");
	return true;
}

static bool
is_replaced(const struct sources *sources, const char *path)
{
	for (size_t i = 0; i < sources->count; i++)
		if (path_within(path, sources->items[i].target))
			return true;
	return false;
}

static bool
copy_link(const struct builder *builder, const char *path, const char *target, struct error *err)
{
	autofree char *parent = path_normal(path, "..");
	UNUSED autoclose int made = mount_point(builder, parent, true);

	return symlinkat(target, builder->root, &path[1]) == 0 ||
	       error_sys(err, "cannot link %s", path);
}

static bool
mount_system_path(const struct builder *builder, const char *path, struct error *err)
{
	char target[PATH_MAX] = "";

	if (is_replaced(&builder->launch->sources, path))
		return true;
	if (readlink(path, target, sizeof(target) - 1) > 0)
		return copy_link(builder, path, target, err);

	autoclose int fd = open(path, O_PATH | O_CLOEXEC);
	autoclose int tree = fd < 0 ? -1 : tree_of(fd, false);

	return attach(builder, tree, path, GRANT_READ, err);
}

static bool
mount_system(const struct builder *builder, struct error *err)
{
	for (size_t i = 0; system_paths[i]; i++) {
		CLEANUP(globfree) glob_t found = { 0 };

		if (glob(system_paths[i], GLOB_NOSORT, NULL, &found) != 0)
			continue;
		for (size_t j = 0; j < found.gl_pathc; j++)
			if (!mount_system_path(builder, found.gl_pathv[j], err))
				return false;
	}
	return true;
}

static int
scratch_tree(size_t number, bool writable)
{
	autofree char *path = xasprintf(STAGE "/%zu", number);
	autoclose int fd = mkdir(path, 0755) < 0 ? -1 : open(path, O_PATH | O_CLOEXEC);

	return fd < 0 ? -1 : tree_of(fd, writable);
}

/* Covers the writable mount with a read-only one, once it has the points for those within it. */
static bool
cover(const struct builder *builder, const struct source *guarded, struct error *err)
{
	const struct launch *launch = builder->launch;

	for (size_t i = 0; i < launch->sources.count; i++) {
		const struct source *inner = &launch->sources.items[i];
		autofree char *parent = path_normal(inner->target, "..");
		bool folder = !inner->path || S_ISDIR(inner->info.st_mode);

		if (jail_policy_mount_at(launch->policy, parent) != guarded->guard)
			continue;
		UNUSED autoclose int made = mount_point(builder, inner->target, folder);
	}
	autoclose int tree = tree_of(guarded->fd, false);

	return attach(builder, tree, guarded->target, GRANT_READ, err);
}

static bool
mount_sources(const struct builder *builder, struct error *err)
{
	const struct sources *sources = &builder->launch->sources;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->items[i];
		autoclose int tree =
		    source->path ? source_tree(source, err) : scratch_tree(i, source->writable);

		if ((tree < 0 && source->path) ||
		    !attach(builder, tree, source->target,
		            source->granted ? GRANT_WRITE : GRANT_READ, err) ||
		    (source->guard && !cover(builder, source, err)))
			return false;
	}
	return true;
}

/* In a writable mount, what an earlier jail has put in its way stays. */
static bool
link_alias(const struct builder *builder, const char *alias, const char *target, struct error *err)
{
	autofree char *folder = path_normal(alias, "..");
	autoclose int parent =
	    strcmp(folder, "/") == 0 ? dup(builder->root) : mount_point(builder, folder, true);

	return (parent >= 0 && symlinkat(target, parent, strrchr(alias, '/') + 1) == 0) ||
	       jail_policy_mount_at(builder->launch->policy, folder) ||
	       error_sys(err, "cannot link %s", alias);
}

static bool
link_aliases(const struct builder *builder, struct error *err)
{
	const struct jail_policy *policy = builder->launch->policy;

	for (size_t i = 0; i < policy->mount_count; i++)
		for (const char **alias = policy->mounts[i].aliases; *alias; alias++)
			if (!link_alias(builder, *alias, policy->mounts[i].target, err))
				return false;
	return true;
}

static bool
mount_stage(struct launch *launch, struct error *err)
{
	long long megabytes = launch->limits.each[RESOURCE_DISK].value;
	/* Empty files take no space, but they do take the kernel's memory. */
	autofree char *options =
	    xasprintf("mode=0755,size=%lldm,nr_inodes=%lld", megabytes, 4096 + megabytes * 256);

	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("jail", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0 ||
	    mkdir(ROOT, 0755) < 0 || mount(ROOT, ROOT, NULL, MS_BIND, NULL) < 0)
		return error_sys(err, "cannot mount the jail's root");
	launch->scratch = open(STAGE, O_PATH | O_CLOEXEC);
	return launch->scratch >= 0 || error_sys(err, "cannot open the jail's root");
}

static bool
pivot(int root, struct error *err)
{
	struct mount_attr readonly = { .attr_set = MOUNT_ATTR_RDONLY };

	/* This stacks the old root on the new one, and so needs no folder to put it in. */
	if (mount_setattr(root, "", AT_EMPTY_PATH, &readonly, sizeof(readonly)) < 0 ||
	    fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_sys(err, "cannot enter the jail's root");
	return true;
}

bool
root_enter(struct launch *launch, const struct landlock *rules, struct error *err)
{
	if (!mount_stage(launch, err))
		return false;
	autoclose int root = open(ROOT, O_PATH | O_CLOEXEC);
	struct builder builder = { launch, rules, root };

	return make_skeleton(&builder, err) &&
	       jail_network_write_files(&launch->network, launch->setup, root, rules, err) &&
	       mount_proc(&builder, err) && mount_devices(&builder, err) &&
	       mount_system(&builder, err) && mount_sources(&builder, err) &&
	       link_aliases(&builder, err) && pivot(root, err);
}
