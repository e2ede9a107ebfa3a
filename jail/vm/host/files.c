#include "jail/vm/host/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "jail/kernel.h"
#include "jail/vm/host/nodes.h"
#include "jail/vm/wire.h"

#define SYSTEM_CACHE_S 2
#define FOLDER_CACHE_S 1
#define OPEN_FLAGS (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_SYNC | O_DIRECTORY)
#define NO_REPLY (-1)
#define REPLY(call, value) buf_add(&(call)->reply, slice_at(&(value), sizeof(value)))

struct call {
	bool system;
	struct fuse_in_header head;
	/* No request fills it, so a name always ends, however short or long the request is. */
	union {
		char bytes[VM_MAX_PACKET + PATH_MAX];
		struct fuse_init_in init;
		struct fuse_forget_in forget;
		struct fuse_batch_forget_in batch;
		struct fuse_setattr_in setattr;
		struct fuse_mknod_in mknod;
		struct fuse_mkdir_in mkdir;
		struct fuse_rename2_in rename;
		struct fuse_link_in link;
		struct fuse_open_in open;
		struct fuse_create_in create;
		struct fuse_read_in read;
		struct fuse_write_in write;
		struct fuse_release_in release;
		struct fuse_fsync_in fsync;
		struct fuse_access_in access;
	} in;
	const char *name;  /* what follows the operation's struct */
	struct found file; /* what the operation is on */
	struct buf reply;
};

static int
errno_if(bool failed)
{
	return failed ? errno : 0;
}

static const char *
second_name(const struct call *call)
{
	return call->name + strlen(call->name) + 1;
}

/* The guest sees one device, on which files of several must not have one number. */
static struct fuse_attr
attributes_of(const struct statx *info)
{
	return (struct fuse_attr){
		.ino = info->stx_ino ^
		       ((uint64_t)(info->stx_dev_major << 8 ^ info->stx_dev_minor) << 44),
		.size = info->stx_size,
		.blocks = info->stx_blocks,
		.atime = (uint64_t)info->stx_atime.tv_sec,
		.mtime = (uint64_t)info->stx_mtime.tv_sec,
		.ctime = (uint64_t)info->stx_ctime.tv_sec,
		.atimensec = info->stx_atime.tv_nsec,
		.mtimensec = info->stx_mtime.tv_nsec,
		.ctimensec = info->stx_ctime.tv_nsec,
		.mode = info->stx_mode,
		.nlink = info->stx_nlink,
		.uid = info->stx_uid,
		.gid = info->stx_gid,
		.blksize = VM_MAX_IO,
	};
}

static int
reply_entry(struct call *call, const char *name)
{
	struct statx info = { 0 };
	struct fuse_entry_out entry = { nodes_learn(call->head.nodeid, name, 1, &info) };

	/* Without an id, it says for how long the name is missing. */
	if (!entry.nodeid && !(call->system && errno == ENOENT))
		return errno;
	entry.attr = attributes_of(&info);
	entry.attr_valid = call->system ? SYSTEM_CACHE_S : 0;
	entry.entry_valid = entry.attr_valid ?: S_ISDIR(info.stx_mode) ? FOLDER_CACHE_S : 0;
	REPLY(call, entry);
	return 0;
}

static int
do_init(struct call *call)
{
	struct fuse_init_out agreed = {
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_KERNEL_MINOR_VERSION,
		.max_readahead = call->in.init.max_readahead,
		.flags = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_ATOMIC_O_TRUNC |
		         FUSE_AUTO_INVAL_DATA | FUSE_CACHE_SYMLINKS,
		.max_write = VM_MAX_IO,
	};

	REPLY(call, agreed);
	return 0;
}

static int
do_lookup(struct call *call)
{
	return reply_entry(call, call->name);
}

static int
do_forget(struct call *call)
{
	const struct fuse_forget_one *each = (const void *)call->name;

	if (call->head.opcode == FUSE_FORGET)
		nodes_release(call->head.nodeid, call->in.forget.nlookup);
	else
		for (size_t i = 0; i < MIN(call->in.batch.count, VM_MAX_PACKET / sizeof(*each));
		     i++)
			nodes_release(each[i].nodeid, each[i].nlookup);
	return NO_REPLY;
}

static int
do_getattr(struct call *call)
{
	struct fuse_attr_out out = { call->system ? SYSTEM_CACHE_S : 0,
		                     .attr = attributes_of(&call->file.info) };

	REPLY(call, out);
	return 0;
}

static struct timespec
time_to_set(bool given, bool now, uint64_t seconds, uint32_t nanoseconds)
{
	return (struct timespec){ (time_t)seconds, !given ? UTIME_OMIT
		                                   : now  ? UTIME_NOW
		                                          : (long)nanoseconds };
}

static int
do_setattr(struct call *call)
{
	const struct fuse_setattr_in *set = &call->in.setattr;
	const char *path = call->file.path;
	uint32_t has = set->valid;
	const struct timespec times[] = {
		time_to_set(has & FATTR_ATIME, has & FATTR_ATIME_NOW, set->atime, set->atimensec),
		time_to_set(has & FATTR_MTIME, has & FATTR_MTIME_NOW, set->mtime, set->mtimensec),
	};

	if (((has & FATTR_SIZE) && (has & FATTR_FH ? ftruncate((int)set->fh, (off_t)set->size)
	                                           : truncate(path, (off_t)set->size)) < 0) ||
	    ((has & FATTR_MODE) && chmod(path, set->mode & ALLPERMS) < 0) ||
	    ((has & (FATTR_UID | FATTR_GID)) &&
	     fchownat(AT_FDCWD, path, has & FATTR_UID ? set->uid : -1U,
	              has & FATTR_GID ? set->gid : -1U, call->file.flags) < 0) ||
	    ((has & (FATTR_ATIME | FATTR_MTIME)) && !(has & FATTR_SIZE) &&
	     utimensat(AT_FDCWD, path, times, call->file.flags) < 0) ||
	    !nodes_find(call->head.nodeid, &call->file))
		return errno;
	return do_getattr(call);
}

static int
do_readlink(struct call *call)
{
	char target[PATH_MAX];

	if (!link_read(call->file.path, target))
		return errno;
	buf_puts(&call->reply, target);
	return 0;
}

static int
do_symlink(struct call *call)
{
	return symlink(second_name(call), call->file.path) < 0 ? errno : do_lookup(call);
}

static int
do_mknod(struct call *call)
{
	return mknod(call->file.path, call->in.mknod.mode, 0) < 0 ? errno : do_lookup(call);
}

static int
do_mkdir(struct call *call)
{
	return mkdir(call->file.path, call->in.mkdir.mode) < 0 ? errno : do_lookup(call);
}

static int
do_link(struct call *call)
{
	struct found old;

	if (!nodes_find(call->in.link.oldnodeid, &old) || link(old.path, call->file.path) < 0)
		return errno;
	return do_lookup(call);
}

static int
do_remove(struct call *call)
{
	int flags = call->head.opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0;

	return errno_if(unlinkat(AT_FDCWD, call->file.path, flags) < 0);
}

static int
do_rename(struct call *call)
{
	unsigned flags = call->head.opcode == FUSE_RENAME2 ? call->in.rename.flags : 0;
	struct statx info;
	char to[PATH_MAX];

	if (!nodes_path(call->in.rename.newdir, second_name(call), to) ||
	    renameat2(AT_FDCWD, call->file.path, AT_FDCWD, to, flags) < 0)
		return errno;
	nodes_learn(call->in.rename.newdir, second_name(call), 0, &info);
	nodes_learn(call->head.nodeid, call->name, 0, &info);
	return 0;
}

static int
do_open(struct call *call)
{
	bool creates = call->head.opcode == FUSE_CREATE;
	int flags = (int)call->in.open.flags & OPEN_FLAGS;
	autoclose int fd = open(call->file.path, flags | O_NONBLOCK | O_NOCTTY,
	                        creates ? call->in.create.mode & ALLPERMS : 0);
	struct fuse_open_out opened = { (uint64_t)fd, call->system ? FOPEN_KEEP_CACHE : 0 };
	uint64_t id = call->head.nodeid;

	if (fd < 0 || (creates && (errno = do_lookup(call)) != 0))
		return errno;
	if (creates)
		memcpy(&id, &call->reply.data[sizeof(struct fuse_out_header)], sizeof(id));
	nodes_opened(id, take_fd(&fd));
	REPLY(call, opened);
	return 0;
}

static int
do_read(struct call *call)
{
	size_t size = MIN(call->in.read.size, VM_MAX_IO);
	ssize_t len = pread((int)call->in.read.fh, buf_reserve(&call->reply, size), size,
	                    (off_t)call->in.read.offset);

	if (len > 0)
		buf_grew(&call->reply, (size_t)len);
	return errno_if(len < 0);
}

/* Only the host knows where the end of a file is, if it writes there too. */
static int
do_write(struct call *call)
{
	const struct fuse_write_in *in = &call->in.write;
	struct iovec data = { (void *)call->name, MIN(in->size, VM_MAX_IO) };
	ssize_t len = pwritev2((int)in->fh, &data, 1, (off_t)in->offset,
	                       in->flags & O_APPEND ? RWF_APPEND : 0);
	struct fuse_write_out written = { (uint32_t)len };

	REPLY(call, written);
	return errno_if(len < 0);
}

static int
do_readdir(struct call *call)
{
	static struct dirent64 entries[VM_MAX_IO / sizeof(struct dirent64)];
	const struct fuse_read_in *in = &call->in.read;
	size_t room = MIN(in->size, sizeof(entries));
	ssize_t len = lseek((int)in->fh, (off_t)in->offset, SEEK_SET) < 0
	                  ? -1
	                  : getdents64((int)in->fh, entries, room);

	for (ssize_t at = 0; at < len;) {
		const struct dirent64 *entry = (const void *)((char *)entries + at);
		struct fuse_dirent head = { entry->d_ino, (uint64_t)entry->d_off,
			                    (uint32_t)strlen(entry->d_name), entry->d_type };

		if (FUSE_DIRENT_SIZE(&head) > room)
			break;
		room -= FUSE_DIRENT_SIZE(&head);
		REPLY(call, head);
		buf_puts(&call->reply, entry->d_name);
		while (call->reply.len % sizeof(uint64_t))
			buf_putc(&call->reply, '\0');
		at += entry->d_reclen;
	}
	return errno_if(len < 0);
}

static int
do_release(struct call *call)
{
	nodes_closed(call->head.nodeid);
	return errno_if(close((int)call->in.release.fh) < 0);
}

static int
do_fsync(struct call *call)
{
	return errno_if(fsync((int)call->in.fsync.fh) < 0);
}

static int
do_statfs(struct call *call)
{
	struct statfs is = { 0 };
	int result = errno_if(statfs(call->file.path, &is) < 0);
	struct fuse_kstatfs out = {
		is.f_blocks,
		is.f_bfree,
		is.f_bavail,
		is.f_files,
		is.f_ffree,
		(uint32_t)is.f_bsize,
		(uint32_t)is.f_namelen,
		(uint32_t)is.f_frsize,
	};

	REPLY(call, out);
	return result;
}

static int
do_access(struct call *call)
{
	return errno_if(access(call->file.path, (int)call->in.access.mask) < 0);
}

/* Programs fall back to a file with a name, but only if they are not refused outright. */
static int
do_tmpfile(struct call *call)
{
	return access(call->file.path, W_OK) < 0 ? errno : EOPNOTSUPP;
}

static int
do_nothing(UNUSED struct call *call)
{
	return NO_REPLY;
}

/* For any other operation the guest's kernel does without, or says that it is not supported. */
static const struct operation {
	int (*run)(struct call *call); /* 0, an errno or NO_REPLY */
	enum {
		ON_NOTHING,
		ON_NODE,
		ON_NAME,
	} on;
	size_t size; /* of its struct, if something follows that */
} operations[] = {
	[FUSE_INIT] = { do_init },
	[FUSE_LOOKUP] = { do_lookup },
	[FUSE_FORGET] = { do_forget },
	[FUSE_BATCH_FORGET] = { do_forget, ON_NOTHING, sizeof(struct fuse_batch_forget_in) },
	[FUSE_GETATTR] = { do_getattr, ON_NODE },
	[FUSE_SETATTR] = { do_setattr, ON_NODE },
	[FUSE_READLINK] = { do_readlink, ON_NODE },
	[FUSE_SYMLINK] = { do_symlink, ON_NAME },
	[FUSE_MKNOD] = { do_mknod, ON_NAME, sizeof(struct fuse_mknod_in) },
	[FUSE_MKDIR] = { do_mkdir, ON_NAME, sizeof(struct fuse_mkdir_in) },
	[FUSE_LINK] = { do_link, ON_NAME, sizeof(struct fuse_link_in) },
	[FUSE_UNLINK] = { do_remove, ON_NAME },
	[FUSE_RMDIR] = { do_remove, ON_NAME },
	[FUSE_RENAME] = { do_rename, ON_NAME, sizeof(struct fuse_rename_in) },
	[FUSE_RENAME2] = { do_rename, ON_NAME, sizeof(struct fuse_rename2_in) },
	[FUSE_CREATE] = { do_open, ON_NAME, sizeof(struct fuse_create_in) },
	[FUSE_OPEN] = { do_open, ON_NODE },
	[FUSE_OPENDIR] = { do_open, ON_NODE },
	[FUSE_READ] = { do_read },
	[FUSE_WRITE] = { do_write, ON_NOTHING, sizeof(struct fuse_write_in) },
	[FUSE_READDIR] = { do_readdir },
	[FUSE_RELEASE] = { do_release },
	[FUSE_RELEASEDIR] = { do_release },
	[FUSE_FSYNC] = { do_fsync },
	[FUSE_FSYNCDIR] = { do_fsync },
	[FUSE_STATFS] = { do_statfs, ON_NODE },
	[FUSE_ACCESS] = { do_access, ON_NODE },
	[FUSE_TMPFILE] = { do_tmpfile, ON_NODE },
	[FUSE_INTERRUPT] = { do_nothing },
};

static int
perform(struct call *call)
{
	if (call->head.opcode >= COUNT(operations) || !operations[call->head.opcode].run)
		return ENOSYS;

	const struct operation *operation = &operations[call->head.opcode];

	call->name = &call->in.bytes[operation->size];
	if ((operation->on == ON_NODE && !nodes_find(call->head.nodeid, &call->file)) ||
	    (operation->on == ON_NAME &&
	     !nodes_path(call->head.nodeid, call->name, call->file.path)))
		return errno;
	return operation->run(call);
}

void
files_main(int stream, bool system)
{
	static struct call call;

	call.system = system;
	if (!close_all_but(&stream, 1))
		_exit(EXIT_FAILURE);
	while (port_read(stream, &call.head, sizeof(call.head)) &&
	       call.head.len - sizeof(call.head) <= VM_MAX_PACKET &&
	       port_read(stream, &call.in, call.head.len - sizeof(call.head))) {
		struct fuse_out_header head = { .unique = call.head.unique };

		buf_truncate(&call.reply, 0);
		REPLY(&call, head);

		int result = perform(&call);

		head.len = (uint32_t)(result ? sizeof(head) : call.reply.len);
		head.error = -result;
		memcpy(call.reply.data, &head, sizeof(head));
		if (result != NO_REPLY && !port_write(stream, slice_at(call.reply.data, head.len)))
			break;
	}
	_exit(0);
}
