#include "daemon/supervisor/start.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/home.h"
#include "base/say.h"
#include "privsep/confine.h"

#define MAX_FDS 4

/* The environment may hold the gateway's token or a credential, so only the core gets it all. */
static const char *const shared_variables[] = {
	"JOURNAL_STREAM=", "NOTIFY_SOCKET=", "TZ=",          "SSL_CERT_FILE=",   "SSL_CERT_DIR=",
	"OPENSSL_CONF=",   "RES_OPTIONS=",   "LOCALDOMAIN=", "LD_LIBRARY_PATH=", "ASAN_OPTIONS=",
	"UBSAN_OPTIONS=",  "TSAN_OPTIONS=",
};

static bool
is_shared(const char *variable)
{
	for (size_t i = 0; i < COUNT(shared_variables); i++) {
		if (slice_starts(slice_of(variable), shared_variables[i]))
			return true;
	}
	return false;
}

static char *
program_of(enum process process, struct error *err)
{
	/* The console is the front's program, on another port and with another key. */
	autofree char *relative =
	    xasprintf("libexec/gatelatch-%s",
	              process_names[process == PROCESS_CONSOLE ? PROCESS_FRONT : process]);

	return home_installed(relative, err);
}

void
start_supervisor(const char *home, bool confined, struct error *err)
{
	const char *const argv[] = { "gatelatch serve", home, confined ? NULL : UNCONFINED_FLAG,
		                     NULL };
	const char *shared[COUNT(shared_variables) + 1] = { 0 };
	autofree char *program = program_of(PROCESS_SUPERVISOR, err);
	int fd = memfd_create("environment", 0);
	size_t count = 0;

	if (program == NULL)
		return;
	if (fd < 0 || dup2(fd, ENVIRONMENT_FD) < 0) {
		error_sys(err, "cannot set the environment aside");
		return;
	}
	for (char **variable = environ; *variable; variable++) {
		if (!fd_write_all(fd, slice_at(*variable, strlen(*variable) + 1), err))
			return;
		if (is_shared(*variable) && count < COUNT(shared_variables))
			shared[count++] = *variable;
	}
	closefrom(ENVIRONMENT_FD + 1);
	execve(program, (char *const *)argv, (char *const *)shared);
	error_sys(err, "cannot run %s", program);
}

static void
restore_environment(void)
{
	struct stat status;
	char *text = fstat(ENVIRONMENT_FD, &status) == 0
	                 ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, ENVIRONMENT_FD, 0)
	                 : MAP_FAILED;

	for (off_t at = 0; text != MAP_FAILED && at < status.st_size;) {
		putenv(&text[at]);
		at += (off_t)strlen(&text[at]) + 1;
	}
}

/* Each is first copied to a higher number, since its target may hold another of them. */
static bool
place_fds(const int *fds, size_t count)
{
	int copies[MAX_FDS];

	for (size_t i = 0; i < count; i++)
		copies[i] = fcntl(fds[i], F_DUPFD, IPC_FD + MAX_FDS);
	for (size_t i = 0; i < count; i++) {
		if (dup2(copies[i], IPC_FD + (int)i) < 0)
			return false;
	}
	closefrom(IPC_FD + (int)count);
	return true;
}

pid_t
start_process(enum process process, const int *fds, size_t fd_count, char *const *arguments)
{
	pid_t parent = getpid();
	pid_t pid = fork();
	sigset_t none;
	struct error err;

	if (pid != 0)
		return pid;

	char *program = program_of(process, &err);
	char *argv[] = { xasprintf("gatelatch-%s", process_names[process]), arguments[0],
		         arguments[0] ? arguments[1] : NULL, NULL };

	sigemptyset(&none);
	/* The core takes its signals once it is ready for them. */
	if (process == PROCESS_CORE)
		restore_environment();
	else
		sigprocmask(SIG_SETMASK, &none, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
		_exit(1);
	if (program && place_fds(fds, fd_count))
		execv(program, argv);
	daemon_warn("cannot run %s: %s", program ? program : argv[0], strerror(errno));
	_exit(1);
}
