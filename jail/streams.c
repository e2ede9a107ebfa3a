#include "jail/streams.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "jail/channel.h"
#include "jail/kernel.h"

struct fd_path {
	char text[32];
};

static struct fd_path
fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static bool
overhears(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground > 0 && foreground != getpgrp() && tcgetsid(fd) == getsid(0) &&
	       (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

bool
streams_overhear(void)
{
	return overhears(STDIN_FILENO) || overhears(STDOUT_FILENO) || overhears(STDERR_FILENO);
}

bool
streams_leave_terminal(struct error *err)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (!overhears(fd))
			continue;
		autoclose int deaf = fd == STDIN_FILENO ? open("/dev/null", O_RDONLY)
		                                        : open(fd_path(fd).text, O_WRONLY);

		/* After su, the terminal is another user's, and only this name opens it. */
		if (deaf < 0)
			deaf = open("/dev/tty", O_WRONLY);
		if (deaf < 0 || dup2(deaf, fd) < 0)
			return error_sys(err, "cannot keep a background jail from the terminal");
	}
	return true;
}

/* By name, since the descriptor's own mount belongs to the host's namespace. */
static bool
reopen_on_readonly_mount(int fd, const struct stat *given, int flags)
{
	struct mount_attr readonly = { .attr_set = MOUNT_ATTR_RDONLY };
	char name[PATH_MAX] = "";
	struct stat found;

	if (readlink(fd_path(fd).text, name, sizeof(name) - 1) < 0)
		return false;
	autoclose int tree = open_tree(AT_FDCWD, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree < 0 || fstat(tree, &found) < 0)
		return false;
	errno = ESTALE;
	if (found.st_dev != given->st_dev || found.st_ino != given->st_ino ||
	    mount_setattr(tree, "", AT_EMPTY_PATH, &readonly, sizeof(readonly)) < 0)
		return false;
	autoclose int copy = open(fd_path(tree).text, (flags & ~O_NOFOLLOW) | O_NOCTTY);

	return copy >= 0 &&
	       (!S_ISREG(given->st_mode) || lseek(copy, lseek(fd, 0, SEEK_CUR), SEEK_SET) >= 0) &&
	       dup2(copy, fd) >= 0;
}

bool
streams_protect(int channel, struct error *err)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		struct message sent = { .type = MESSAGE_INPUT };
		int flags = fcntl(fd, F_GETFL);
		struct stat info;

		if (flags < 0 || fstat(fd, &info) < 0)
			return error_sys(err, "cannot examine descriptor %d", fd);
		bool input = S_ISREG(info.st_mode) && (flags & (O_ACCMODE | O_PATH)) == O_RDONLY;

		if (info.st_uid != geteuid() || info.st_nlink == 0 || !(input || isatty(fd)))
			continue;
		if (!reopen_on_readonly_mount(fd, &info, flags))
			return error_set(
			    err,
			    "cannot keep the jail from changing the mode of descriptor "
			    "%d's file (%s); pipe it through cat",
			    fd, strerror(errno));
		if (input && fd == STDIN_FILENO &&
		    !channel_send(channel, &sent, sizeof(sent), &(struct fds){ { fd }, 1 }))
			return error_sys(err, "the launcher has gone");
	}
	return true;
}

void
streams_return_input(int *copy)
{
	if (*copy >= 0)
		lseek(STDIN_FILENO, lseek(*copy, 0, SEEK_CUR), SEEK_SET);
	fd_close(copy);
}
