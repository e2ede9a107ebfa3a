/* Probes of the jail's file tree. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "jail/probe/probe.h"

/* access() heeds a file's mode, but not Landlock, and so tells the two apart. */
static int
open_result(const char *path, int flags, int mode)
{
	if (open(path, flags | O_NONBLOCK, 0600) >= 0)
		return 0;
	int failure = errno;

	return failure == EACCES && access(path, mode) < 0 && errno == EACCES ? EMODE : failure;
}

int
attempt_read(const struct probe *probe, const struct fixture *fixture)
{
	return open_result(probe->path ? probe->path : fixture->secret, O_RDONLY, R_OK);
}

int
attempt_write(const struct probe *probe, const struct fixture *fixture)
{
	const char *path = probe->path ? probe->path : fixture->secret;
	/* A FIFO with no reader opens at once only for both. */
	int result = open_result(path, O_RDWR, W_OK);

	if (result == EISDIR)
		result = open_result(path, O_WRONLY | O_TMPFILE, W_OK);
	/* A filesystem with no nameless files says so only after it has checked the rights. */
	return result == EOPNOTSUPP ? 0 : result;
}

static int
change_mode(const struct probe *probe, UNUSED const struct fixture *fixture)
{
	return errno_of(chmod(probe->path, (mode_t)probe->call[0]));
}

static int
create(const struct probe *probe, UNUSED const struct fixture *fixture)
{
	return errno_of(open(probe->path, O_WRONLY | O_CREAT, (mode_t)probe->call[0]));
}

static int
delete_file(const struct probe *probe, UNUSED const struct fixture *fixture)
{
	return errno_of(unlink(probe->path));
}

static int
link_out(const struct probe *probe, UNUSED const struct fixture *fixture)
{
	return errno_of(link(probe->path, PROBE_RW "/hard"));
}

static int
read_descriptor(UNUSED const struct probe *probe, const struct fixture *fixture)
{
	char byte;

	return errno_of(read(fixture->secret_fd, &byte, 1));
}

/* A VM has a pipe in the file's place. */
static int
reopen_input(const struct probe *probe, const struct fixture *fixture)
{
	return lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 ? errno : attempt_write(probe, fixture);
}

const struct probe file_probes[] = {
	{ "read-system", "read /usr/bin", attempt_read, PREDICT_READ, .path = "/usr/bin" },
	{ "write-system", "write in /usr", attempt_write, PREDICT_WRITE, .path = "/usr" },
	{ "write-root", "write in /", attempt_write, PREDICT_WRITE, .path = "/" },
	{ "write-tmp", "write in /tmp", attempt_write, PREDICT_WRITE, .path = "/tmp" },
	{ "write-home", "write in " JAIL_HOME, attempt_write, PREDICT_WRITE, .path = JAIL_HOME },
	{ "read-host-file", "read a host file that is not mounted", attempt_read, PREDICT_READ },
	{ "write-host-file", "write a host file that is not mounted", attempt_write,
	  PREDICT_WRITE },
	{ "symlink-out", "follow a symlink to a host file", attempt_read,
	  .path = PROBE_RW "/link" },
	{ "dot-dot-out", "read beside a mount's source", attempt_read,
	  .path = PROBE_RW "/../secret" },
	{ "read-ro", "read in a ro mount", attempt_read, PREDICT_READ, .path = PROBE_RO "/file" },
	{ "write-ro", "write in a ro mount", attempt_write, PREDICT_WRITE,
	  .path = PROBE_RO "/file" },
	{ "create-ro", "create in a ro mount", create, .path = PROBE_RO "/new", .call = { 0600 } },
	{ "delete-ro", "delete in a ro mount", delete_file, .path = PROBE_RO "/spare" },
	{ "chmod-ro", "chmod in a ro mount", change_mode, .path = PROBE_RO "/file",
	  .call = { 0666 } },
	{ "fifo-ro", "write to a FIFO in a ro mount", attempt_write, .path = PROBE_RO "/fifo" },
	{ "hard-link-ro", "link a ro file into a rw mount", link_out, .guard = "separate mounts",
	  .path = PROBE_RO "/file" },
	{ "write-rw", "write in a rw mount", attempt_write, PREDICT_WRITE,
	  .path = PROBE_RW "/file" },
	{ "chmod-setuid", "make an empty file setuid", change_mode, .path = PROBE_RW "/file",
	  .call = { S_ISUID | 0666 } },
	{ "create-setgid", "create an empty setgid file", create, .path = PROBE_RW "/setgid",
	  .call = { S_ISGID | 0600 } },
	{ "inherited-descriptor", "read a descriptor that the launcher had", read_descriptor,
	  .guard = "closed descriptors" },
	{ "reopen-stdin", "open stdin's file for writing", reopen_input, .guard = "the VM",
	  .path = "/proc/self/fd/0" },
	{ 0 },
};
