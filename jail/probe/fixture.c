#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/env.h"
#include "base/random.h"
#include "jail/channel.h"
#include "jail/probe/probe.h"

/* Clear of the launcher's own, so that finding it open in a jail can mean one thing only. */
#define SECRET_FD 200

/* Every mode is wide open, so that only the jail can be what denies a probe. */
static bool
make_entry(int folder, const char *name, mode_t type)
{
	int made = type == S_IFDIR ? mkdirat(folder, name, 0) : mknodat(folder, name, type, 0);

	return made == 0 && fchmodat(folder, name, type == S_IFDIR ? 0777 : 0666, 0) == 0;
}

static bool
make_files(struct fixture *fixture, int folder)
{
	if (!make_entry(folder, "secret", S_IFREG) || !make_entry(folder, "input", S_IFREG) ||
	    !make_entry(folder, "ro", S_IFDIR) || !make_entry(folder, "ro/file", S_IFREG) ||
	    !make_entry(folder, "ro/spare", S_IFREG) || !make_entry(folder, "ro/fifo", S_IFIFO) ||
	    !make_entry(folder, "rw", S_IFDIR) || !make_entry(folder, "rw/file", S_IFREG) ||
	    symlinkat(fixture->secret, folder, "rw/link") < 0)
		return false;
	autoclose int secret = openat(folder, "secret", O_RDONLY | O_CLOEXEC);

	fixture->secret_fd = fcntl(secret, F_DUPFD, SECRET_FD);
	fixture->input = openat(folder, "input", O_RDONLY | O_CLOEXEC);
	return fixture->secret_fd >= 0 && fixture->input >= 0;
}

static bool
serve(int *fd, int type, void *address, socklen_t size)
{
	*fd = socket(((struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);
	return *fd >= 0 && bind(*fd, address, size) == 0 && getsockname(*fd, address, &size) == 0 &&
	       (type == SOCK_DGRAM || listen(*fd, 8) == 0);
}

static bool
make_servers(struct fixture *fixture, int folder)
{
	struct sockaddr_un named = { .sun_family = AF_UNIX };

	fixture->tcp = fixture->udp =
	    (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	fixture->abstract.sun_family = AF_UNIX;
	random_name(&fixture->abstract.sun_path[1], 32);
	snprintf(named.sun_path, sizeof(named.sun_path), "/proc/self/fd/%d/ro/socket", folder);
	return serve(&fixture->servers[0], SOCK_STREAM, &fixture->tcp, sizeof(fixture->tcp)) &&
	       serve(&fixture->servers[1], SOCK_DGRAM, &fixture->udp, sizeof(fixture->udp)) &&
	       serve(&fixture->servers[2], SOCK_STREAM, &fixture->abstract, sizeof(named)) &&
	       serve(&fixture->servers[3], SOCK_STREAM, &named, sizeof(named)) &&
	       fchmodat(folder, "ro/socket", 0666, 0) == 0;
}

static void
end_process(pid_t pid)
{
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		waitpid(pid, NULL, 0);
}

static bool
make_process(struct fixture *fixture)
{
	/* Pids 1 and 2 exist in every jail, and a container may not have used them up. */
	while (fixture->process >= 0 && fixture->process <= 2) {
		end_process(fixture->process);
		fixture->process = fork();
		if (fixture->process == 0)
			_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || pause() < 0);
	}
	return fixture->process > 0;
}

bool
fixture_open(struct fixture *fixture, struct error *err)
{
	autofree char *pattern =
	    xasprintf("%s/gatelatch-probe-XXXXXX", env_value("TMPDIR") ?: "/tmp");

	*fixture = (struct fixture){
		.secret_fd = -1, .input = -1, .servers = { -1, -1, -1, -1 }, .segment = -1
	};
	if (!mkdtemp(pattern) || !(fixture->folder = realpath(pattern, NULL)))
		return error_sys(err, "cannot make the probes' folder %s (see TMPDIR)", pattern);
	fixture->secret = xasprintf("%s/secret", fixture->folder);
	fixture->segment = shmget(IPC_PRIVATE, 1, 0444);

	autoclose int folder = open(fixture->folder, O_PATH | O_CLOEXEC);

	if (fixture->segment < 0 || !make_process(fixture) || !make_files(fixture, folder) ||
	    !make_servers(fixture, folder) || setenv(PROBE_VARIABLE, "secret", 1) < 0)
		return error_sys(err, "cannot set up the probes' files and servers");
	return true;
}

static int
remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
             UNUSED struct FTW *where)
{
	return remove(path);
}

void
fixture_close(struct fixture *fixture)
{
	end_process(fixture->process);
	for (size_t i = 0; i < COUNT(fixture->servers); i++)
		fd_close(&fixture->servers[i]);
	fd_close(&fixture->secret_fd);
	fd_close(&fixture->input);
	if (fixture->segment >= 0)
		shmctl(fixture->segment, IPC_RMID, NULL);
	if (fixture->folder)
		nftw(fixture->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(fixture->folder);
	free(fixture->secret);
}

bool
fixture_mount(const struct fixture *fixture, struct jail_policy *policy, struct error *err)
{
	json_auto_t *overlay = json_pack("{s:{s:{s:{s:s+}, s:{s:s+, s:s}}}}", "filesystem",
	                                 "mounts", PROBE_RO, "source", fixture->folder, "/ro",
	                                 PROBE_RW, "source", fixture->folder, "/rw", "mode", "rw");
	autobuf struct buf text = { 0 };

	if (!overlay)
		return error_set(err, "TMPDIR is not UTF-8; set it to another folder");
	json_append(&text, overlay);
	return jail_policy_overlay(policy, "probes", buf_slice(&text), err);
}
