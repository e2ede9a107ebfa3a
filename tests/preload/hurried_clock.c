/*
 * For LD_PRELOAD, before libfaketime: the daemon's timers follow the faked wall clock. libfaketime
 * can move every steady clock itself, but pthread_cond_clockwait then never wakes.
 */
#include <dlfcn.h>
#include <time.h>

int hurried(clockid_t clock, struct timespec *now) __asm__("clock_gettime");

int
hurried(clockid_t clock, struct timespec *now)
{
	static __typeof__(hurried) *next;

	next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime");
	return next(clock == CLOCK_BOOTTIME ? CLOCK_REALTIME : clock, now);
}
