/*
 * For LD_PRELOAD. Counts the calls that make something durable or give it a name, and kills its
 * process just before the one with the number $KILL_AT_STEP.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int killing_sync(int fd) __asm__("fsync");
int killing_flush(int fd) __asm__("fdatasync");
int killing_rename(const char *from, const char *to) __asm__("rename");

static void
step(void)
{
	static atomic_long steps;
	const char *last = getenv("KILL_AT_STEP");

	if (last && ++steps == strtol(last, NULL, 10))
		kill(getpid(), SIGKILL);
}

int
killing_sync(int fd)
{
	step();
	return (int)syscall(SYS_fsync, fd);
}

int
killing_flush(int fd)
{
	step();
	return (int)syscall(SYS_fdatasync, fd);
}

int
killing_rename(const char *from, const char *to)
{
	step();
	return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
