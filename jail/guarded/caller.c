#include "jail/guarded/caller.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "jail/kernel.h"

/* Reading stops early at a page that is not mapped. */
static ssize_t
read_some(pid_t caller, uint64_t address, void *out, size_t size)
{
	struct iovec here = { out, size };
	struct iovec there = { (void *)(uintptr_t)address, size }; // NOLINT(*-int-to-ptr)

	return process_vm_readv(caller, &here, 1, &there, 1, 0);
}

bool
caller_read(pid_t caller, uint64_t address, void *out, size_t size)
{
	return read_some(caller, address, out, size) == (ssize_t)size;
}

bool
caller_read_text(pid_t caller, uint64_t address, char out[PATH_MAX])
{
	ssize_t len = read_some(caller, address, out, PATH_MAX);

	return len > 0 && memchr(out, '\0', (size_t)len);
}

static char *
link_of(pid_t caller, int fd)
{
	return fd == AT_FDCWD ? xasprintf("%d/cwd", caller) : xasprintf("%d/fd/%d", caller, fd);
}

bool
caller_path_of(pid_t caller, int fd, char out[PATH_MAX])
{
	autofree char *link = link_of(caller, fd);

	return link_read(link, out) && out[0] == '/';
}

bool
caller_writes_to(pid_t caller, int fd)
{
	autofree char *link = link_of(caller, fd);
	struct stat info;

	/* Such a link's mode is that of the descriptor. */
	return fd != AT_FDCWD && lstat(link, &info) == 0 && (info.st_mode & S_IWUSR);
}

/* One of the first lines of its status, or -1. The name before them has its newlines escaped. */
static long
status_of(pid_t caller, const char *label, int base)
{
	autofree char *file = xasprintf("%d/status", caller);
	char text[256];
	const char *line =
	    knob_read(AT_FDCWD, file, text, sizeof(text)) ? strstr(text, label) : NULL;

	return line ? strtol(&line[strlen(label)], NULL, base) : -1;
}

int
caller_copy_fd(pid_t caller, int fd)
{
	autoclose int process = (int)syscall(SYS_pidfd_open, status_of(caller, "\nTgid:", 10), 0);

	return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

bool
caller_lend_umask(pid_t caller)
{
	long mask = status_of(caller, "\nUmask:", 8);

	if (mask >= 0)
		umask((mode_t)mask);
	return mask >= 0;
}
