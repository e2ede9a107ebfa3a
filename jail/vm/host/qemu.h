/* QEMU's command line, and the guest's first files. */
#pragma once

#include "base/error.h"
#include "jail/vm/wire.h"

/* Gives the serial port, and a pipe with what QEMU and the guest's kernel say. Neither blocks. */
MUST_USE bool qemu_start(const struct job *job, int *port, int *console, struct error *err);
