/* One command in the guest: a launcher with the job's policy, and its streams on their way out. */
#pragma once

/* The first two are the session's streams. The others are detached mounts; view may be -1. */
_Noreturn void session_main(int control, int input, int system, int view);
