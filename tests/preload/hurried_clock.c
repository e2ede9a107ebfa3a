/*
 * For LD_PRELOAD, before libfaketime: the core's timers follow the faked wall clock. libfaketime
 * can move every steady clock itself, but the store's thread then never wakes.
 */
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

int hurried(clockid_t clock, struct timespec *now) __asm__("clock_gettime");

int
hurried(clockid_t clock, struct timespec *now)
{
	static __typeof__(hurried) *next;

	next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime");
	if (clock == CLOCK_BOOTTIME || gettid() == getpid())
		clock = CLOCK_REALTIME;
	return next(clock, now);
}
