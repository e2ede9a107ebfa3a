/* The seccomp allowlist, which main.c compiles at build time, and the calls that it holds back. */
#pragma once

#include <linux/seccomp.h>

#include "base/error.h"

/* Which calls a filter holds back, besides those that are not allowed. */
enum filter {
	FILTER_PLAIN,
	FILTER_TRACE,   /* those of traced.h */
	FILTER_GUARDED, /* those of jail/seccomp/guarded.h */
	FILTER_GATEWAY, /* the same, and openat2 works */
};

/* Confines the caller. Returns the listener for what the filter holds back, or -1. */
MUST_USE int filter_install(enum filter filter, struct error *err);
/* Stops the caller from changing which CPUs it runs on. Sets errno. */
MUST_USE bool filter_pin(void);

/* A call that waits for its answer. */
struct held_call {
	struct seccomp_notif notice;
	char name[32];
	int refusal; /* the errno that refuses it */
};

/* False if the caller has gone meanwhile. */
MUST_USE bool call_take(int listener, struct held_call *call);
bool call_waits(int listener, const struct held_call *call);
void syscall_refuse(int listener, const struct held_call *call);
void call_continue(int listener, const struct held_call *call);
/* result is what the call returns, or a negated errno. */
void call_return(int listener, const struct held_call *call, int result);
/* The call returns a copy of fd, which is closed here. flags is O_CLOEXEC or 0. */
void call_return_file(int listener, const struct held_call *call, int fd, int flags);

/* Has caller and listener take turns on one CPU, where the kernel can (Linux 6.6). */
void listener_hurry(int listener);
