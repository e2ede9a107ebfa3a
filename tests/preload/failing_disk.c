/*
 * For LD_PRELOAD. fdatasync fails while the file $FAIL_FLUSH exists; and a write to a file opened
 * with O_DSYNC, which is how LMDB ends a commit, while $FAIL_SYNCED_WRITE does. Each of the two
 * takes $SYNC_DELAY_US microseconds longer. While the FIFO $STALL_FLUSH exists, fdatasync first
 * waits for someone to open it and close it again.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int failing_flush(int fd) __asm__("fdatasync");
ssize_t failing_write(int fd, const void *bytes, size_t len, off_t at) __asm__("pwrite");

static bool
fails(const char *variable)
{
	const char *path = getenv(variable);
	const char *delay = getenv("SYNC_DELAY_US");

	if (delay)
		usleep(strtoul(delay, NULL, 10));
	if (!path || access(path, F_OK) != 0)
		return false;
	errno = EIO;
	return true;
}

static void
stall(void)
{
	const char *path = getenv("STALL_FLUSH");
	int fifo = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char byte;

	if (fifo < 0)
		return;
	while (read(fifo, &byte, 1) > 0)
		continue;
	close(fifo);
}

int
failing_flush(int fd)
{
	stall();
	return fails("FAIL_FLUSH") ? -1 : (int)syscall(SYS_fdatasync, fd);
}

ssize_t
failing_write(int fd, const void *bytes, size_t len, off_t at)
{
	if (fcntl(fd, F_GETFL) & O_DSYNC && fails("FAIL_SYNCED_WRITE"))
		return -1;
	return syscall(SYS_pwrite64, fd, bytes, len, at);
}
