#include "jail/kernel.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/buf.h"

pid_t
fork_into(int namespaces)
{
	return (pid_t)syscall(SYS_clone, (unsigned long)namespaces | SIGCHLD, NULL, NULL, NULL, 0);
}

static int
open_resolving(int folder, const char *path, unsigned flags, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve };

	return (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
}

int
open_exact(int folder, const char *path, uint64_t resolve)
{
	return open_resolving(folder, path, 0, resolve | RESOLVE_NO_SYMLINKS);
}

int
open_entry(int folder, const char *name)
{
	return open_resolving(folder, name, O_NOFOLLOW, RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH);
}

int
open_in_root(int root, const char *path)
{
	return open_resolving(root, path, 0, RESOLVE_IN_ROOT);
}

bool
link_read(const char *path, char out[PATH_MAX])
{
	ssize_t len = readlink(path, out, PATH_MAX - 1);

	out[len < 0 ? 0 : len] = '\0';
	return len > 0;
}

DIR *
listing_open(int folder, const char *path)
{
	autoclose int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		take_fd(&fd);
	return listing;
}

void
listing_close(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

bool
knob_write(int folder, const char *name, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);

	autoclose int fd = openat(folder, name, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write(fd, text.data, text.len) == (ssize_t)text.len;
}

bool
knob_read(int folder, const char *name, char *out, size_t size)
{
	autoclose int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, out, size - 1);

	out[len < 0 ? 0 : len] = '\0';
	return len >= 0;
}

bool
capabilities_drop(uint32_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { kept, kept } };

	return syscall(SYS_capset, &header, sets) == 0;
}

bool
close_all_but(const int *kept, size_t count)
{
	for (unsigned from = 0;;) {
		unsigned next = ~0U;

		for (size_t i = 0; i < count; i++)
			if ((unsigned)kept[i] >= from && (unsigned)kept[i] < next)
				next = (unsigned)kept[i];
		if (next > from && close_range(from, next - 1, 0) < 0)
			return false;
		if (next == ~0U)
			return true;
		from = next + 1;
	}
}
