#include "host/gateway/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "jail/jail.h"

pid_t
child_spawn(const char *const *argv, const char *const *env, const struct fds *given)
{
	pid_t parent = getpid();
	pid_t pid = fork();
	sigset_t none;

	if (pid != 0)
		return pid;
	for (int fd = 0; fd < (int)given->count; fd++)
		if (dup2(given->fd[fd], fd) < 0 || fcntl(fd, F_SETFD, 0) < 0)
			_exit(JAIL_NOT_MADE);
	sigemptyset(&none);
	signal(SIGPIPE, SIG_DFL);
	if (setsid() >= 0 && chdir("/") == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    getppid() == parent && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execve(argv[0], (char *const *)argv, (char *const *)env);
	_exit(JAIL_NOT_MADE);
}

int
child_wait(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return JAIL_NOT_MADE;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
