#include "audit/store/trap.h"

#include <setjmp.h>
#include <signal.h>

#include "audit/store.h"

/* A signal handler has no argument to carry these in. */
static _Thread_local sigjmp_buf *landing;
static bool installed;
static struct {
	int number;
	struct sigaction before;
} faults[] = { { SIGSEGV }, { SIGBUS }, { SIGFPE } };

void
trap_spring(void)
{
	if (landing)
		siglongjmp(*landing, 1);
}

static void
on_fault(int number, siginfo_t *info, UNUSED void *context)
{
	bool sent = info->si_code <= 0;

	if (!sent)
		trap_spring();
	for (size_t i = 0; i < COUNT(faults); i++)
		if (faults[i].number == number)
			sigaction(number, &faults[i].before, NULL);
	/* A real fault happens again on return. */
	if (sent)
		(void)raise(number);
}

void
store_trap_faults(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };

	installed = true;
	for (size_t i = 0; i < COUNT(faults); i++) {
		struct sigaction before;

		if (sigaction(faults[i].number, &action, &before) == 0 &&
		    before.sa_sigaction != on_fault)
			faults[i].before = before;
	}
}

bool
trap_run(void (*work)(void *ctx), void *ctx)
{
	sigjmp_buf here;

	if (!installed) {
		work(ctx);
		return true;
	}
	if (sigsetjmp(here, 1)) {
		landing = NULL;
		return false;
	}
	landing = &here;
	work(ctx);
	landing = NULL;
	return true;
}
