/* The whole core in this process, with a fuzz target in the place of its helpers. */
#pragma once

#include "daemon/daemon.h"
#include "privsep/helper.h"
#include "tests/fuzz/fuzz.h"

#define FUZZ_CREDENTIAL "the-credential-of-a.test"

/* Started on first use, and kept. It connects to nothing. */
struct daemon *fuzz_core(void);
/* Runs an op as an admin, which must not fail, and drops its answer. */
void core_ask(const char *name, const char *params);

/* Sees each message from the core to a helper; may be NULL. */
extern void (*core_said)(const struct message *message);

/* Sends what the table allows, and lets the core finish with it. False if it is replaced for it. */
bool core_tell(enum process sender, struct message *message);
/* Ends that helper, as each input must, so that the next finds none of its requests. */
void core_lose(enum process process);
