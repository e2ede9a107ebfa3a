/* The seccomp allowlist, which main.c compiles at build time, and the calls that it holds back. */
#pragma once

#include <linux/seccomp.h>

#include "base/error.h"

/* Confines the caller. Returns the listener for what the filter holds back, or -1. */
MUST_USE int filter_install(bool trace, struct error *err);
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
void syscall_refuse(int listener, const struct held_call *call);
void call_continue(int listener, const struct held_call *call);
