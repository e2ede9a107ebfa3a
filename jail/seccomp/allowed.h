/* The system calls that a jail may make with any arguments. main.c has those with conditions. */
#pragma once

/* clang-format off */
static const char *const allowed_calls[] = {
	/* Descriptors. */
	"read", "write", "readv", "writev", "pread64", "pwrite64", "preadv", "pwritev", "preadv2",
	"pwritev2", "lseek", "close", "close_range", "dup", "dup2", "dup3", "fcntl", "flock",
	"pipe", "pipe2", "sendfile", "splice", "tee", "copy_file_range", "fsync", "fdatasync",
	"sync", "syncfs", "sync_file_range", "fadvise64", "readahead", "fallocate", "ftruncate",
	"memfd_create",

	/* Files. With one id and no capabilities, chown can give nothing away. */
	"stat", "lstat", "fstat", "newfstatat", "statx", "statfs", "fstatfs", "access", "faccessat",
	"faccessat2", "getdents", "getdents64", "getcwd", "chdir", "fchdir", "mkdir", "mkdirat",
	"rmdir", "rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat",
	"unlink", "unlinkat", "readlink", "readlinkat", "truncate", "umask", "chown", "fchown",
	"lchown", "fchownat", "utime", "utimes", "futimesat", "utimensat", "getxattr", "lgetxattr",
	"fgetxattr", "listxattr", "llistxattr", "flistxattr", "setxattr", "lsetxattr", "fsetxattr",
	"removexattr", "lremovexattr", "fremovexattr",

	/* Waiting for events. */
	"poll", "ppoll", "select", "pselect6", "epoll_create", "epoll_create1", "epoll_ctl",
	"epoll_wait", "epoll_pwait", "epoll_pwait2", "eventfd", "eventfd2", "signalfd", "signalfd4",
	"timerfd_create", "timerfd_settime", "timerfd_gettime", "inotify_init", "inotify_init1",
	"inotify_add_watch", "inotify_rm_watch",

	/* Memory. */
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "msync", "mincore", "mlock",
	"mlock2", "munlock", "mlockall", "munlockall", "membarrier", "get_mempolicy", "pkey_alloc",
	"pkey_free", "pkey_mprotect", "map_shadow_stack", "mseal",

	/* Processes and threads. */
	"fork", "vfork", "execve", "execveat", "exit", "exit_group", "wait4", "waitid", "getpid",
	"getppid", "gettid", "getpgid", "getpgrp", "getsid", "setpgid", "setsid", "pidfd_open",
	"arch_prctl", "prctl", "set_tid_address", "set_robust_list", "rseq", "futex", "futex_waitv",
	"futex_wait", "futex_wake", "futex_requeue", "getuid", "geteuid", "getgid", "getegid",
	"getresuid", "getresgid", "getgroups", "capget", "capset", "getrlimit", "setrlimit", "prlimit64",
	"getrusage", "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",

	/* Scheduling. */
	"sched_yield", "sched_getaffinity", "sched_setaffinity", "sched_getparam", "sched_setparam",
	"sched_getscheduler", "sched_setscheduler", "sched_getattr", "sched_setattr",
	"sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval", "getpriority",
	"setpriority", "ioprio_get", "ioprio_set", "getcpu",

	/* Signals. */
	"kill", "tkill", "tgkill", "pidfd_send_signal", "rt_sigaction", "rt_sigprocmask",
	"rt_sigreturn", "rt_sigpending", "rt_sigsuspend", "rt_sigtimedwait", "rt_sigqueueinfo",
	"rt_tgsigqueueinfo", "sigaltstack", "pause", "restart_syscall",

	/* Time, and facts about the machine. */
	"time", "times", "gettimeofday", "clock_gettime", "clock_getres", "clock_nanosleep",
	"nanosleep", "alarm", "getitimer", "setitimer", "timer_create", "timer_settime",
	"timer_gettime", "timer_getoverrun", "timer_delete", "uname", "sysinfo", "getrandom",

	/* Sockets, once made. */
	"bind", "listen", "accept", "accept4", "connect", "shutdown", "getsockname", "getpeername",
	"getsockopt", "setsockopt", "sendto", "recvfrom", "sendmsg", "recvmsg", "sendmmsg",
	"recvmmsg",

	/* System V IPC, within the jail's namespace. */
	"shmget", "shmat", "shmdt", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget",
	"msgsnd", "msgrcv", "msgctl",
};
/* clang-format on */
