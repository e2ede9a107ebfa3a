#include "jail/guarded/change.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <utime.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/guarded/caller.h"
#include "jail/guarded/place.h"
#include "jail/guarded/warden.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"

#define OWN_FDS "/proc/self/fd/"
#define autoplace CLEANUP(place_close)

/* A path as a call gives it. An empty one means the descriptor itself. */
struct given {
	int fd;
	char path[PATH_MAX];
};

uint64_t
change_argument(const struct change_request *request, char letter, uint64_t fallback)
{
	int index = write_call_argument(request->kind, letter);

	if (write_call_argument(request->kind, 'h') >= 0 && (letter == 'f' || letter == 'm'))
		return letter == 'f' ? request->how.flags : request->how.mode;
	return index < 0 ? fallback : request->call->notice.data.args[index];
}

int
change_flags(const struct change_request *request)
{
	return (int)change_argument(request, 'f', (uint64_t)request->kind->flags);
}

static uint64_t
value(const struct change_request *request, int index)
{
	int first = write_call_argument(request->kind, 'v');

	return first < 0 ? 0 : request->call->notice.data.args[first + index];
}

static pid_t
caller_of(const struct change_request *request)
{
	return (pid_t)request->call->notice.pid;
}

static int
fail(int number)
{
	errno = number;
	return -1;
}

bool
change_read_how(struct change_request *request)
{
	uint64_t address = change_argument(request, 'h', 0);

	return !address ||
	       caller_read(caller_of(request), address, &request->how, sizeof(request->how));
}

/* WARDEN_GO_ON, or else what the call returns. from may be NULL. */
static int
ask_warden(const struct change_request *request, const struct place *place,
           const struct place *from)
{
	int answer;

	if (request->warden < 0 || request->kind->change == CHANGE_ACCESS)
		return WARDEN_GO_ON;

	struct warden_question question = { request->kind->change, change_flags(request),
		                            (unsigned)change_argument(request, 'm', 0) };

	snprintf(question.path, sizeof(question.path), "%s", place->path);
	snprintf(question.from, sizeof(question.from), "%s", from ? from->path : "");
	if (!channel_send(request->warden, &question, sizeof(question), NULL) ||
	    !channel_receive(request->warden, &answer, sizeof(answer), NULL))
		return fail(EROFS);
	return answer < 0 ? fail(-answer) : answer;
}

static bool
warden_refuses(const struct change_request *request, const struct place *place)
{
	return ask_warden(request, place, NULL) != WARDEN_GO_ON;
}

/* Left to the kernel, the call could find a folder that was made meanwhile, and say EROFS. */
static int
give_up(const struct place *place)
{
	return place->missing ? fail(ENOENT) : CHANGE_NOT_OURS;
}

/* libc reaches a descriptor through /proc where the kernel has no call that takes one. */
static void
see_through_proc(struct given *given)
{
	char *rest;

	if (!slice_starts(slice_of(given->path), OWN_FDS))
		return;
	const char *digits = &given->path[strlen(OWN_FDS)];
	long fd = strtol(digits, &rest, 10);

	if (rest == digits || (*rest && *rest != '/'))
		return;
	given->fd = (int)fd;
	rest += strspn(rest, "/");
	memmove(given->path, rest, strlen(rest) + 1);
}

/* letters are those of its descriptor and its path. */
static bool
read_given(const struct change_request *request, const char *letters, struct given *given)
{
	uint64_t address = change_argument(request, letters[1], 0);

	given->fd = (int)change_argument(request, letters[0], (uint64_t)AT_FDCWD);
	given->path[0] = '\0';
	if (!address)
		return given->fd != AT_FDCWD;
	if (!caller_read_text(caller_of(request), address, given->path))
		return false;
	if (!given->path[0])
		return request->kind->change >= CHANGE_LINK &&
		       (change_flags(request) & AT_EMPTY_PATH);
	see_through_proc(given);
	return true;
}

static bool
locate(const struct change_request *request, const struct given *given, bool follow,
       struct place *place)
{
	char start[PATH_MAX] = "";
	bool slashed = slice_ends(slice_of(given->path), "/");

	/* What is open for writing is on a writable mount, where the kernel needs no help. */
	if (!given->path[0] && caller_writes_to(caller_of(request), given->fd))
		return false;
	if (given->path[0] != '/' && !caller_path_of(caller_of(request), given->fd, start))
		return false;
	autofree char *path = xasprintf("%s/%s", start, given->path);

	if (!place_find(place, request->sources, path, follow && given->path[0]))
		return false;
	/* Whoever restricts how a path is resolved gets only those that need no resolving. */
	if (request->how.resolve) {
		autofree char *plain = path_normal("/", path);

		if (given->path[0] == '/' || strstr(path, "/../") ||
		    strcmp(plain, place->path) != 0)
			return false;
	}
	if (slashed)
		place_demand_folder(place);
	/* Otherwise its pid may have passed to another process, whose memory was read. */
	return call_waits(request->listener, request->call);
}

static bool
find(const struct change_request *request, const char *letters, bool follow, struct place *place)
{
	struct given given;

	return read_given(request, letters, &given) && locate(request, &given, follow, place);
}

/* No folder's descriptor on the writable mount may ever reach the jail, and no FIFO may block. */
static int
open_file(const struct change_request *request)
{
	int flags = change_flags(request);
	bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
	bool follow = !(flags & O_NOFOLLOW) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
	autoplace struct place place = PLACE_NONE;
	struct stat info;

	if ((flags & O_PATH) || !(flags & OPEN_WRITES) || !find(request, "dp", follow, &place) ||
	    strchr(place.name, '/'))
		return give_up(&place);
	if (place.folder_only && !nameless)
		return fail(EISDIR);
	bool exists = fstatat(place.folder, place.name, &info, AT_SYMLINK_NOFOLLOW) == 0;

	if (exists && S_ISFIFO(info.st_mode))
		return CHANGE_NOT_OURS;
	if (exists && !nameless && (flags & O_EXCL) && (flags & O_CREAT))
		return fail(EEXIST);
	if (warden_refuses(request, &place))
		return -1;
	if ((!exists || nameless) && !caller_lend_umask(caller_of(request)))
		return CHANGE_NOT_OURS;
	autoclose int fd = openat(place.folder, place.name, flags | O_NOFOLLOW | O_NONBLOCK,
	                          (mode_t)change_argument(request, 'm', 0));

	if (fd < 0 || fstat(fd, &info) < 0 || fcntl(fd, F_SETFL, flags) < 0)
		return -1;
	return S_ISREG(info.st_mode) ? take_fd(&fd) : CHANGE_NOT_OURS;
}

static int
make_entry(const struct change_request *request)
{
	mode_t mode = (mode_t)change_argument(request, 'm', 0);
	autoplace struct place place = PLACE_NONE;
	char target[PATH_MAX];

	if (!find(request, "dp", false, &place))
		return give_up(&place);
	/* Most of an installer's folders are there already, and the umask is slow to read. */
	if (faccessat(place.folder, place.name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return fail(EEXIST);
	if (warden_refuses(request, &place))
		return -1;
	if (!caller_lend_umask(caller_of(request)))
		return CHANGE_NOT_OURS;
	if (request->kind->change == CHANGE_MKDIR)
		return mkdirat(place.folder, place.name, (mode_t)value(request, 0));
	if (place.folder_only || S_ISCHR(mode))
		return fail(EACCES);
	if (request->kind->change == CHANGE_MKNOD)
		return mknodat(place.folder, place.name, mode, 0);
	if (!caller_read_text(caller_of(request), value(request, 0), target) ||
	    !call_waits(request->listener, request->call))
		return CHANGE_NOT_OURS;
	return symlinkat(target, place.folder, place.name);
}

/* bind takes no folder's descriptor, so it reaches that through /proc. */
static int
bind_socket(const struct change_request *request)
{
	struct sockaddr_un address = { 0 };
	size_t size = (socklen_t)value(request, 2);
	struct given given = { .fd = AT_FDCWD };
	autoplace struct place place = PLACE_NONE;

	if (size > sizeof(address) ||
	    !caller_read(caller_of(request), value(request, 1), &address, size) ||
	    address.sun_family != AF_UNIX || !address.sun_path[0])
		return CHANGE_NOT_OURS;
	memcpy(given.path, address.sun_path, sizeof(address.sun_path));
	see_through_proc(&given);
	if (!locate(request, &given, false, &place) || !caller_lend_umask(caller_of(request)))
		return give_up(&place);
	if (place.folder_only)
		return fail(EPERM);
	if (warden_refuses(request, &place))
		return -1;
	if (snprintf(address.sun_path, sizeof(address.sun_path), "self/fd/%d/%s", place.folder,
	             place.name) >= (int)sizeof(address.sun_path))
		return fail(ENAMETOOLONG);
	autoclose int socket = caller_copy_fd(caller_of(request), (int)value(request, 0));

	return bind(socket, (struct sockaddr *)&address, sizeof(address));
}

static int
remove_entry(const struct change_request *request)
{
	autoplace struct place place = PLACE_NONE;

	if (!find(request, "dp", false, &place))
		return give_up(&place);
	return warden_refuses(request, &place)
	           ? -1
	           : unlinkat(place.folder, place.name, change_flags(request));
}

static int
rename_entry(const struct change_request *request)
{
	unsigned flags = (unsigned)change_flags(request);
	autoplace struct place from = PLACE_NONE;
	autoplace struct place to = PLACE_NONE;

	if (!find(request, "dp", false, &from) || !find(request, "DP", false, &to) ||
	    (flags & RENAME_WHITEOUT))
		return give_up(from.missing ? &from : &to);
	/* Mounts are known by their paths, so they must stay there. */
	if (from.holds_mount || to.holds_mount)
		return fail(EBUSY);
	if (to.folder_only || (from.folder_only && (flags & RENAME_EXCHANGE))) {
		place_demand_folder(&from);
		place_demand_folder(&to);
	}
	int answer = ask_warden(request, &to, &from);

	return answer == WARDEN_GO_ON ? renameat2(from.folder, from.name, to.folder, to.name, flags)
	                              : answer;
}

static int
link_entry(const struct change_request *request)
{
	autoplace struct place from = PLACE_NONE;
	autoplace struct place to = PLACE_NONE;
	struct given source;

	if (!read_given(request, "dp", &source) || !find(request, "DP", false, &to))
		return give_up(&to);
	if (to.folder_only)
		return fail(EPERM);
	/* With a slash at its end, a link would be followed. */
	if (locate(request, &source, change_flags(request) & AT_SYMLINK_FOLLOW, &from)) {
		int answer =
		    strchr(from.name, '/') ? fail(ENOTDIR) : ask_warden(request, &to, &from);

		return answer == WARDEN_GO_ON
		           ? linkat(from.folder, from.name, to.folder, to.name, 0)
		           : answer;
	}
	/* A warden cannot tell what an open file is called. */
	if (source.path[0] || request->warden >= 0)
		return give_up(&from);
	/* Links cross no mounts, so this works only for a file that open_file gave out. */
	autofree char *open = xasprintf("%d/fd/%d", caller_of(request), source.fd);

	return linkat(AT_FDCWD, open, to.folder, to.name, AT_SYMLINK_FOLLOW);
}

static int
set_times(const struct change_request *request, const char *file)
{
	enum change change = request->kind->change;
	uint64_t address = value(request, 0);
	union {
		struct utimbuf seconds;
		struct timeval micro[2];
		struct timespec nano[2];
	} times;

	if (!address)
		return utimes(file, NULL);
	if (!caller_read(caller_of(request), address, &times,
	                 change == CHANGE_UTIME ? sizeof(times.seconds) : sizeof(times)))
		return fail(EFAULT);
	if (change == CHANGE_UTIME)
		return utime(file, &times.seconds);
	return change == CHANGE_UTIMES ? utimes(file, times.micro)
	                               : utimensat(AT_FDCWD, file, times.nano, 0);
}

static int
set_attribute(const struct change_request *request, const char *file)
{
	char name[PATH_MAX];

	if (!caller_read_text(caller_of(request), value(request, 0), name))
		return fail(EFAULT);
	if (request->kind->change == CHANGE_REMOVEXATTR)
		return removexattr(file, name);
	size_t size = value(request, 2);

	if (size > XATTR_SIZE_MAX)
		return fail(E2BIG);
	autofree char *data = xcalloc(size + 1, 1);

	if (!caller_read(caller_of(request), value(request, 1), data, size) ||
	    !call_waits(request->listener, request->call))
		return fail(EFAULT);
	return setxattr(file, name, data, size, (int)value(request, 3));
}

/* The root's mode says who reaches the kept names. It stays, quietly, since `tar x` sets it. */
static int
change_inode(const struct change_request *request)
{
	bool follow = !(change_flags(request) & AT_SYMLINK_NOFOLLOW);
	autoplace struct place place = PLACE_NONE;
	struct given given;

	if (!read_given(request, "dp", &given))
		return CHANGE_NOT_OURS;
	/* "link/" and "." name a folder, whatever the flags say. */
	follow |= slice_ends(slice_of(given.path), "/") || slice_ends(slice_of(given.path), "/.") ||
	          strcmp(given.path, ".") == 0;
	if (!locate(request, &given, follow, &place))
		return give_up(&place);

	autoclose int fd = open_entry(place.folder, place.name);
	autofree char *file = xasprintf("self/fd/%d", fd);
	bool is_root = strcmp(place.name, ".") == 0 || strcmp(place.name, "./") == 0;

	if (fd < 0 || (!is_root && warden_refuses(request, &place)))
		return -1;
	switch (request->kind->change) {
	case CHANGE_TRUNCATE:
		return truncate(file, (off_t)value(request, 0));
	case CHANGE_CHMOD:
		return is_root ? 0 : chmod(file, (mode_t)change_argument(request, 'm', 0));
	case CHANGE_CHOWN:
		return chown(file, (uid_t)value(request, 0), (gid_t)value(request, 1));
	case CHANGE_SETXATTR:
	case CHANGE_REMOVEXATTR:
		return is_root ? 0 : set_attribute(request, file);
	case CHANGE_ACCESS:
		return access(file, (int)value(request, 0));
	default:
		return set_times(request, file);
	}
}

int
change_make(const struct change_request *request)
{
	switch (request->kind->change) {
	case CHANGE_OPEN:
		return open_file(request);
	case CHANGE_MKDIR:
	case CHANGE_MKNOD:
	case CHANGE_SYMLINK:
		return make_entry(request);
	case CHANGE_BIND:
		return bind_socket(request);
	case CHANGE_UNLINK:
		return remove_entry(request);
	case CHANGE_RENAME:
		return rename_entry(request);
	case CHANGE_LINK:
		return link_entry(request);
	default:
		return change_inode(request);
	}
}
