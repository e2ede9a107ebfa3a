#include "jail/limits/meter.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"

/* About as fast as one core can touch new pages. */
#define FILL_KB_PER_MS 4096
#define MAX_PAUSE_MS 1000
#define KEEPER_PID 1

/* Shared memory, which counts once however many processes hold it. */
struct object {
	dev_t device;
	ino_t inode;
	int64_t kb;
};

struct usage {
	bool exact; /* divides pages among the processes that share them, which takes longer */
	int64_t private_kb;
	int64_t mapped_kb; /* shared memory, as the processes' page tables show it */
	struct object *objects;
	size_t count;
	int largest; /* that process's folder */
	int64_t largest_kb;
};

static void
usage_free(struct usage *usage)
{
	free(usage->objects);
	fd_close(&usage->largest);
}

static void
close_file(FILE **file)
{
	if (*file)
		(void)fclose(*file);
}

/* Takes fd. */
static FILE *
file_of(int fd)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file)
		fd_close(&fd);
	return file;
}

static int64_t
add_object(struct usage *usage, struct object object)
{
	/* Doubles at each power of two. */
	if ((usage->count & (usage->count - 1)) == 0)
		usage->objects = xreallocarray(usage->objects, 2 * usage->count, sizeof(object));
	usage->objects[usage->count++] = object;
	return object.kb;
}

static int
compare_objects(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct object, kb));
}

static int64_t
sum_objects(struct usage *usage)
{
	struct object *objects = usage->objects;
	int64_t kb = 0;

	if (usage->count > 0)
		qsort(objects, usage->count, sizeof(*objects), compare_objects);
	for (size_t i = 0; i < usage->count; i++)
		if (i == 0 || compare_objects(&objects[i - 1], &objects[i]) != 0)
			kb += objects[i].kb;
	return kb;
}

/* The number in a column of line, counted from 0. */
static int64_t
column(const char *line, unsigned index)
{
	for (; index > 0; index--) {
		line += strspn(line, " ");
		line += strcspn(line, " ");
	}
	return strtoll(line, NULL, 10);
}

static int64_t
field(const char *text, const char *name)
{
	const char *found = strstr(text, name);

	return found ? column(found + strlen(name), 0) : 0;
}

/* False for a thread that has ended. */
static bool
add_pages(struct usage *usage, int thread, int64_t *kb)
{
	char text[8192];
	bool exact = usage->exact && knob_read(thread, "smaps_rollup", text, sizeof(text));

	if (!exact &&
	    !(knob_read(thread, "status", text, sizeof(text)) && strstr(text, "\nRssAnon:")))
		return false;

	int64_t own = field(text, exact ? "\nPss_Anon:" : "\nRssAnon:") +
	              field(text, exact ? "\nSwapPss:" : "\nVmSwap:");
	int64_t mapped = field(text, exact ? "\nPss_Shmem:" : "\nRssShmem:");

	usage->private_kb += own;
	usage->mapped_kb += mapped;
	*kb = own + mapped;
	return true;
}

/* By their size, as the rlimit counts private ones: their pages outlive whoever touched them. */
static int64_t
add_shared_mappings(struct usage *usage, int thread)
{
	CLEANUP(close_file) FILE *maps = file_of(openat(thread, "maps", O_RDONLY | O_CLOEXEC));
	autofree char *line = NULL;
	int64_t kb = 0;

	for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
		if (!strstr(line, " /dev/zero (deleted)") && !strstr(line, " [anon_shmem:"))
			continue;

		char *dash;
		uint64_t start = strtoull(line, &dash, 16);
		uint64_t bytes = strtoull(dash + 1, NULL, 16) - start;

		kb += add_object(
		    usage, (struct object){ 0, (ino_t)column(line, 4), (int64_t)(bytes / 1024) });
	}
	return kb;
}

static int64_t
add_memfds(struct usage *usage, int thread)
{
	CLEANUP(listing_close) DIR *fds = listing_open(thread, "fd");
	int64_t kb = 0;

	for (const struct dirent *entry; fds && (entry = readdir(fds));) {
		char target[sizeof("/memfd:")] = "";
		struct stat info;

		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, "/memfd:") == 0 &&
		    fstatat(dirfd(fds), entry->d_name, &info, 0) == 0)
			kb += add_object(
			    usage, (struct object){ info.st_dev, info.st_ino, info.st_blocks / 2 });
	}
	return kb;
}

/* Each joined command has a tmpfs of its own. Until it has, its root is the host's. */
static void
add_scratch(struct usage *usage, int thread)
{
	autoclose int root = openat(thread, "root", O_PATH | O_CLOEXEC);
	struct statfs space;
	struct stat info;

	if (root < 0 || fstat(root, &info) < 0 || fstatfs(root, &space) < 0 ||
	    space.f_type != TMPFS_MAGIC || !(space.f_flags & ST_RDONLY))
		return;

	int64_t bytes = (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize;

	add_object(usage, (struct object){ info.st_dev, 0, bytes / 1024 });
}

/* Through any living thread, since /proc/PID shows nothing once the first has ended. */
static int64_t
add_process(struct usage *usage, int process)
{
	CLEANUP(listing_close) DIR *threads = listing_open(process, "task");
	int64_t kb;

	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		if (entry->d_name[0] == '.')
			continue;

		autoclose int thread = openat(dirfd(threads), entry->d_name, O_PATH | O_CLOEXEC);

		if (thread < 0 || !add_pages(usage, thread, &kb))
			continue;
		add_scratch(usage, thread);

		int64_t held = add_shared_mappings(usage, thread) + add_memfds(usage, thread);

		return kb > held ? kb : held;
	}
	return 0;
}

static int64_t
sum_segments(int segments)
{
	enum {
		RSS = 14,
		SWAP
	};
	CLEANUP(close_file) FILE *table = file_of(fcntl(segments, F_DUPFD_CLOEXEC, 0));
	autofree char *line = NULL;
	int64_t bytes = 0;

	lseek(segments, 0, SEEK_SET);
	for (size_t size = 0; table && getline(&line, &size, table) > 0;)
		bytes += column(line, RSS) + column(line, SWAP);
	return bytes / 1024;
}

static int64_t
measure(const struct meter *meter, struct usage *usage)
{
	CLEANUP(listing_close) DIR *all = listing_open(meter->proc, ".");

	for (const struct dirent *entry; all && (entry = readdir(all));) {
		if (column(entry->d_name, 0) <= KEEPER_PID)
			continue;

		autoclose int process = openat(meter->proc, entry->d_name, O_RDONLY | O_CLOEXEC);
		int64_t kb = process < 0 ? 0 : add_process(usage, process);

		if (kb > usage->largest_kb) {
			fd_close(&usage->largest);
			usage->largest = take_fd(&process);
			usage->largest_kb = kb;
		}
	}

	int64_t held = sum_objects(usage) + sum_segments(meter->segments);

	/* Mostly the same pages. A memfd that was mapped and closed is only among the mapped. */
	return usage->private_kb + (held > usage->mapped_kb ? held : usage->mapped_kb);
}

bool
meter_enforce(const struct meter *meter, int64_t limit_mb, int64_t *pause)
{
	CLEANUP(usage_free) struct usage rough = { .largest = -1 };
	CLEANUP(usage_free) struct usage exact = { .largest = -1, .exact = true };
	int64_t room = limit_mb * 1024 - measure(meter, &rough);

	if (room < 0)
		room = limit_mb * 1024 - measure(meter, &exact);
	*pause = METER_MIN_PAUSE_MS + (room > 0 ? room / FILL_KB_PER_MS : 0);
	if (*pause > MAX_PAUSE_MS)
		*pause = MAX_PAUSE_MS;
	return room < 0 && syscall(SYS_pidfd_send_signal, exact.largest, SIGKILL, NULL, 0) == 0;
}

bool
meter_open(struct meter *meter, struct error *err)
{
	meter->proc = open("/proc", O_PATH | O_CLOEXEC);
	/* It lists the IPC namespace of whoever opened it. */
	meter->segments = open("/proc/sysvipc/shm", O_RDONLY | O_CLOEXEC);
	return (meter->proc >= 0 && meter->segments >= 0) ||
	       error_sys(err, "cannot measure the jail's memory (CONFIG_SYSVIPC)");
}

void
meter_close(struct meter *meter)
{
	fd_close(&meter->proc);
	fd_close(&meter->segments);
}
