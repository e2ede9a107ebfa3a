/*
 * Serves this jail's files to the guest, in the protocol of /dev/fuse. It makes the calls that the
 * command would have made, with the same rights, and so leaves every decision to the jail.
 */
#pragma once

#include "base/attr.h"

/* Runs until the stream ends. The guest may keep the system's files a while, and no others. */
_Noreturn void files_main(int stream, bool system);
