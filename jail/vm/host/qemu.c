#include "jail/vm/host/qemu.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

#define MAX_FILE ((size_t)64 << 20)
#define KERNEL_LINE "console=ttyS0 quiet loglevel=1 panic=-1 reboot=t no_timer_check lsm=landlock"
/* An emulated CPU does not speculate, and the ciphers' self-tests are slow on it. */
#define EMULATED_LINE \
	KERNEL_LINE " mitigations=off cryptomgr.notests tsc=reliable tsc_early_khz=%lld"
/* With erms, the guest copies and clears memory a byte at a time, and so does the emulator. */
#define EMULATED_CPU "max,la57=off,erms=off"

/* In cpio's "newc" format. */
static void
add_entry(struct buf *archive, const char *name, struct slice content)
{
	static const char padding[4];

	buf_printf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", 0, S_IFREG | 0500,
	           0, 1, 0, content.len, 0, strlen(name) + 1, 0, name);
	buf_add(archive, slice_at(padding, 4 - archive->len % 4));
	buf_add(archive, content);
	buf_add(archive, slice_at(padding, -archive->len % 4));
}

static bool
add_file(struct buf *archive, const char *name, const char *path, struct error *err)
{
	autobuf struct buf content = { 0 };

	if (!file_read(path, MAX_FILE, &content, err))
		return false;
	add_entry(archive, name, buf_slice(&content));
	return true;
}

static bool
write_initrd(int fd, struct error *err)
{
	CLEANUP(globfree) glob_t modules = { 0 };
	autobuf struct buf archive = { 0 };

	glob(VM_KERNEL "/*.ko", 0, NULL, &modules);
	for (size_t i = 0; i < modules.gl_pathc; i++)
		if (!add_file(&archive, basename(modules.gl_pathv[i]), modules.gl_pathv[i], err))
			return false;
	if (!add_file(&archive, "init", VM_PROGRAM, err))
		return false;
	add_entry(&archive, "TRAILER!!!", SLICE(""));
	return fd_write_all(fd, buf_slice(&archive), err);
}

struct instant {
	double cycles, ms;
};

/* The tightest of several tries, since the process may be put aside between two readings. */
static struct instant
read_clocks(void)
{
	struct instant best = { 0 };
#ifdef __x86_64__
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 16; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);

		uint64_t took = __builtin_ia32_rdtsc() - before;

		if (took < least)
			best = (struct instant){ (double)before,
				                 now.tv_sec * 1e3 + now.tv_nsec / 1e6 };
		least = took < least ? took : least;
	}
#endif
	return best;
}

/* An emulated guest has the host's cycle counter. On a busy host it fails to time it, and hangs. */
static char *
emulated_line(struct instant start)
{
	usleep(1000);

	struct instant end = read_clocks();

	return xasprintf(EMULATED_LINE,
	                 (long long)((end.cycles - start.cycles) / (end.ms - start.ms)));
}

/* Returns only on failure, which the console then shows. */
static void
become_qemu(const struct job *job, int port)
{
	struct instant start = read_clocks();
	int initrd = memfd_create("initrd", 0);
	struct error err;

	if (!write_initrd(initrd, &err)) {
		fputs(err.text, stderr);
		return;
	}
	/* clang-format off */
	const char *words[] = {
		VM_QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
		"-machine", "microvm,rtc=on",
		"-accel", job->kvm ? "kvm" : "tcg,tb-size=128",
		"-cpu", job->kvm ? "host" : EMULATED_CPU,
		"-smp", xasprintf("%d", job->cpus),
		"-m", xasprintf("%d", job->memory_mb),
		"-kernel", (VM_KERNEL "/vmlinuz"),
		"-initrd", xasprintf("/proc/self/fd/%d", initrd),
		"-append", job->kvm ? KERNEL_LINE : emulated_line(start),
		"-serial", "stdio",
		"-chardev", xasprintf("socket,id=port,fd=%d", dup(port)),
		"-device", "virtio-serial-device,max_ports=2",
		"-device", "virtserialport,chardev=port",
		NULL,
	};
	/* clang-format on */

	execv(VM_QEMU, (char *const *)words);
	perror("cannot run " VM_QEMU);
}

bool
qemu_start(const struct job *job, int *port, int *console, struct error *err)
{
	int ports[2], output[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ports) < 0 ||
	    pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0 || (child = fork()) < 0)
		return error_sys(err, "cannot start QEMU");
	if (child == 0) {
		close(job->launcher);
		dup2(output[1], STDOUT_FILENO);
		dup2(output[1], STDERR_FILENO);
		become_qemu(job, ports[1]);
		_exit(EXIT_FAILURE);
	}
	close(ports[1]);
	close(output[1]);
	*port = ports[0];
	*console = output[0];
	return true;
}
