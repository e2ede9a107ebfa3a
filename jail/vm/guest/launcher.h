/* The guest's launcher, which makes of the host's files the same jail once more. */
#pragma once

#include "jail/vm/wire.h"

/* text is what follows the job. It reports on host, and so does the jail's keeper. */
_Noreturn void launcher_main(const struct job *job, const char *text, int host, int system,
                             int view);
