#include "jail/sources.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"
#include "jail/secrets.h"

static struct source *
add(struct sources *sources, const char *target, bool writable)
{
	sources->items = xreallocarray(sources->items, sources->count + 1, sizeof(*sources->items));
	sources->items[sources->count] =
	    (struct source){ .target = xstrdup(target), .writable = writable, .fd = -1 };
	return &sources->items[sources->count++];
}

static bool
is_kernel_interface(const char *path, const struct statfs *system)
{
	return system->f_type == PROC_SUPER_MAGIC || system->f_type == SYSFS_MAGIC ||
	       system->f_type == CGROUP_SUPER_MAGIC || system->f_type == CGROUP2_SUPER_MAGIC ||
	       path_within(path, "/sys") || strcmp(path, "/dev") == 0;
}

/* Takes fd. */
static bool
add_opened(struct sources *sources, const char *target, const char *path, int fd, bool writable,
           struct error *err)
{
	struct source *source = add(sources, target, writable);
	struct statfs system;

	source->path = xstrdup(path);
	source->fd = fd;
	if (fstat(fd, &source->info) < 0 || fstatfs(fd, &system) < 0)
		return error_sys(err, "cannot examine %s", path);
	if (S_ISCHR(source->info.st_mode) || S_ISBLK(source->info.st_mode) ||
	    is_kernel_interface(path, &system))
		return error_set(err,
		                 "a jail may not mount %s, a device or kernel interface; "
		                 "remove that mount",
		                 path);
	return true;
}

static bool
add_subfolders(struct sources *sources, const struct jail_policy *policy,
               const struct jail_mount *mount, int parent, struct error *err)
{
	CLEANUP(listing_close) DIR *folder = listing_open(parent, ".");

	if (!folder)
		return error_sys(err, "cannot list the subfolders of %s", mount->source);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		autofree char *target = path_normal(mount->target, entry->d_name);
		autofree char *path = path_normal(mount->source, entry->d_name);

		if (!jail_mount_opens(mount, entry->d_name) ||
		    jail_policy_mount_at(policy, target) != mount)
			continue;
		int fd =
		    openat(parent, entry->d_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0 && errno != ENOTDIR && errno != ENOENT)
			return error_sys(err, "cannot open %s", path);
		if (fd >= 0 && !add_opened(sources, target, path, fd, true, err))
			return false;
	}
	return true;
}

static bool
cannot_open(const struct jail_mount *mount, struct error *err)
{
	if (errno == ENOENT)
		return error_set(err,
		                 "the source of %s, %s, does not exist; create it, or mark the "
		                 "mount optional: true",
		                 mount->target, mount->source);
	if (errno != ELOOP)
		return error_sys(err, "cannot open %s, the source of %s", mount->source,
		                 mount->target);
	autofree char *real = realpath(mount->source, NULL);

	return error_set(err,
	                 "the source of %s, %s, has a symlink in it, which a jail could have "
	                 "planted; if you mean %s, write that",
	                 mount->target, mount->source, real ? real : "its target");
}

static void
guard(struct sources *sources, const struct jail_mount *mount)
{
	sources->items[sources->count - 1].guard = mount;
	for (size_t i = 0; mount->hidden[i]; i++) {
		autofree char *target = path_normal(mount->target, mount->hidden[i]);

		add(sources, target, false);
	}
}

static bool
add_mount(struct sources *sources, const struct jail_policy *policy, const struct jail_mount *mount,
          struct error *err)
{
	if (mount->mode == MOUNT_SCRATCH) {
		add(sources, mount->target, true);
		return true;
	}
	int fd = open_exact(AT_FDCWD, mount->source, 0);

	if (fd < 0)
		return (mount->optional && errno == ENOENT) || cannot_open(mount, err);
	if (!add_opened(sources, mount->target, mount->source, fd,
	                mount->mode == MOUNT_RW || mount->mode == MOUNT_GUARDED, err))
		return false;
	if (mount->mode == MOUNT_GUARDED)
		guard(sources, mount);
	return mount->mode != MOUNT_SUBFOLDERS || add_subfolders(sources, policy, mount, fd, err);
}

static void
add_default_scratch(struct sources *sources, const char *target)
{
	for (size_t i = 0; i < sources->count; i++)
		if (path_within(target, sources->items[i].target))
			return;
	add(sources, target, true);
}

int
tree_of(int fd, bool writable)
{
	struct mount_attr attr = {
		.attr_set =
		    MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | (writable ? 0 : MOUNT_ATTR_RDONLY),
		.propagation = MS_PRIVATE,
	};
	autoclose int tree =
	    open_tree(fd, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);

	if (tree < 0 ||
	    mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attr, sizeof(attr)) < 0)
		return -1;
	return take_fd(&tree);
}

/* The last owner's namespace, since most sources share one. */
struct idmap {
	int fd;
	uid_t uid;
	gid_t gid;
};

static void
idmap_close(struct idmap *idmap)
{
	fd_close(&idmap->fd);
}

/* Only root on the host can make an idmapped mount, so its trees are made before the fork. */
static bool
map_owner(struct source *source, const struct identity *identity, struct idmap *idmap,
          struct error *err)
{
	const struct stat *info = &source->info;
	int tree = tree_of(source->fd, source->writable);

	if (tree < 0)
		return error_sys(err,
		                 "cannot mount %s (root needs CAP_SYS_ADMIN for this; an "
		                 "ordinary user does not)",
		                 source->path);
	close(source->fd);
	source->fd = tree;
	source->is_tree = true;
	if (idmap->fd < 0 || idmap->uid != info->st_uid || idmap->gid != info->st_gid) {
		idmap_close(idmap);
		*idmap = (struct idmap){ identity_idmap(identity, info->st_uid, info->st_gid, err),
			                 info->st_uid, info->st_gid };
		if (idmap->fd < 0)
			return false;
	}
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (uint64_t)idmap->fd };

	/* Left unmapped, a read-only source shows only what anyone may read. */
	if (mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attr, sizeof(attr)) < 0 &&
	    source->writable)
		return error_sys(err,
		                 "%s cannot be idmapped, which a writable mount needs under root; "
		                 "run as an ordinary user, or use ext4, XFS or Btrfs",
		                 source->path);
	return true;
}

static int
by_target(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->target, ((const struct source *)b)->target);
}

bool
sources_open(struct sources *sources, const struct jail_request *request,
             const struct jail_mount *own, const struct identity *identity, struct error *err)
{
	const struct jail_policy *policy = request->policy;
	CLEANUP(idmap_close) struct idmap idmap = { .fd = -1 };

	if (!request->host && !secrets_check(request, err))
		return false;
	for (size_t i = 0; i < policy->mount_count; i++)
		if (!add_mount(sources, policy, &policy->mounts[i], err))
			return false;
	for (; own->target; own++)
		if (!add_mount(sources, policy, own, err))
			return false;
	add_default_scratch(sources, "/tmp");
	add_default_scratch(sources, "/dev/shm");
	add_default_scratch(sources, JAIL_HOME);
	qsort(sources->items, sources->count, sizeof(*sources->items), by_target);

	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = &sources->items[i];

		source->granted = source->writable;
		source->writable |= (request->without & LAYER_READONLY) != 0;
		if (identity->privileged && source->path && !request->host &&
		    !map_owner(source, identity, &idmap, err))
			return false;
	}
	return true;
}

void
sources_close(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++) {
		free(sources->items[i].target);
		free(sources->items[i].path);
		fd_close(&sources->items[i].fd);
	}
	free(sources->items);
	*sources = (struct sources){ 0 };
}

/* A descriptor from another mount namespace cannot be cloned, but it can vouch for a new one. */
static int
reopen(const struct source *source)
{
	autoclose int fd = open_exact(AT_FDCWD, source->path, 0);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0)
		return -1;
	errno = ESTALE;
	if (info.st_dev != source->info.st_dev || info.st_ino != source->info.st_ino)
		return -1;
	return tree_of(fd, source->writable);
}

int
source_tree(const struct source *source, struct error *err)
{
	int tree = source->is_tree ? fcntl(source->fd, F_DUPFD_CLOEXEC, 0) : reopen(source);

	if (tree < 0)
		error_fill(err, "", errno, "cannot mount %s, which may have just been moved",
		           source->path);
	return tree;
}
