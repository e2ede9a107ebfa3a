/*
 * The guest's first process, and its end of the serial port. It listens wherever the host's jail
 * does, and mounts that jail's files. It never uses those itself, since it would wait for itself.
 */
#pragma once

/* On failure it says why on the console, and stops the VM. */
_Noreturn void init_main(void);
