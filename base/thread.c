#include "base/thread.h"

#include <signal.h>

bool
thread_start(pthread_t *thread, const char *name, void *(*run)(void *ctx), void *ctx,
             struct error *err)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS };
	sigset_t blocked;
	sigset_t before;

	/* A fault that is blocked kills the process without its handler. */
	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int code = pthread_create(thread, NULL, run, ctx);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	if (code)
		return error_sys(err, "cannot start the thread %s", name);
	pthread_setname_np(*thread, name);
	return true;
}
