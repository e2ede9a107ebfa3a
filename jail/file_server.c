#include "jail/file_server.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/path.h"
#include "jail/kernel.h"

#define OPEN_FOLDERS 16

enum field {
	OPERATION,
	PATH,
	ARGUMENT,
	SIZE,
	FIELDS
};

struct request {
	char *field[FIELDS];
	char *data;
	size_t size;
};

/* Each sets errno when it fails. */
typedef bool operation_fn(const struct request *request, struct buf *out);

static bool
do_stat(const struct request *request, struct buf *out)
{
	struct stat info;

	if (stat(request->field[PATH], &info) < 0)
		return false;
	buf_printf(out, "%u %lld %lld", info.st_mode, (long long)info.st_size,
	           info.st_mtim.tv_sec * 1000LL + info.st_mtim.tv_nsec / 1000000);
	return true;
}

/* A FIFO or a device could keep every later request waiting. */
static int
open_regular(const char *path, int flags)
{
	autoclose int fd = open(path, flags | O_NONBLOCK | O_NOCTTY, 0666);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0)
		return -1;
	errno = S_ISDIR(info.st_mode) ? EISDIR : ENXIO;
	return S_ISREG(info.st_mode) ? take_fd(&fd) : -1;
}

/* The argument is the most that is wanted. */
static bool
do_read(const struct request *request, struct buf *out)
{
	autoclose int fd = open_regular(request->field[PATH], O_RDONLY);
	size_t left = strtoul(request->field[ARGUMENT], NULL, 10);
	char chunk[65536];
	ssize_t len = fd < 0 ? -1 : 0;

	while (fd >= 0 &&
	       (len = read(fd, chunk, left < sizeof(chunk) ? left : sizeof(chunk))) > 0) {
		buf_add(out, slice_at(chunk, (size_t)len));
		left -= (size_t)len;
	}
	return len == 0;
}

/* Each name follows a "d" or an "f", and ends with a NUL. */
static bool
do_list(const struct request *request, struct buf *out)
{
	CLEANUP(listing_close) DIR *folder = listing_open(AT_FDCWD, request->field[PATH]);
	struct stat info;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		bool is_folder =
		    fstatat(dirfd(folder), name, &info, 0) == 0 && S_ISDIR(info.st_mode);

		buf_printf(out, "%c%s%c", is_folder ? 'd' : 'f', name, '\0');
	}
	return folder != NULL;
}

static bool make_parent(const char *path);

static bool
make_folder(const char *path)
{
	struct stat info;

	if (stat(path, &info) == 0) {
		errno = ENOTDIR;
		return S_ISDIR(info.st_mode);
	}
	return errno == ENOENT && make_parent(path) && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static bool
make_parent(const char *path)
{
	autofree char *parent = path_parent(path);

	return make_folder(parent);
}

static bool
do_mkdir(const struct request *request, UNUSED struct buf *out)
{
	return make_folder(request->field[PATH]);
}

static bool
store(const struct request *request, int flags)
{
	const char *path = request->field[PATH];
	autoclose int fd = make_parent(path) ? open_regular(path, O_WRONLY | O_CREAT | flags) : -1;
	struct error err;

	if (fd < 0)
		return false;
	if (fd_write_all(fd, slice_at(request->data, request->size), &err))
		return true;
	errno = err.errnum;
	return false;
}

static bool
do_write(const struct request *request, UNUSED struct buf *out)
{
	return store(request, O_TRUNC);
}

static bool
do_create(const struct request *request, UNUSED struct buf *out)
{
	return store(request, O_EXCL);
}

static int
remove_visited(const char *path, UNUSED const struct stat *info, UNUSED int type,
               UNUSED struct FTW *where)
{
	return remove(path);
}

static bool
do_remove(const struct request *request, UNUSED struct buf *out)
{
	if (strcmp(request->field[ARGUMENT], "recursive") == 0)
		return nftw(request->field[PATH], remove_visited, OPEN_FOLDERS,
		            FTW_DEPTH | FTW_PHYS) == 0;
	return remove(request->field[PATH]) == 0;
}

static bool
do_rename(const struct request *request, UNUSED struct buf *out)
{
	return make_parent(request->field[ARGUMENT]) &&
	       rename(request->field[PATH], request->field[ARGUMENT]) == 0;
}

static const struct {
	const char *name;
	operation_fn *run;
} operations[] = {
	{ "stat", do_stat },     { "read", do_read },     { "list", do_list },
	{ "mkdir", do_mkdir },   { "write", do_write },   { "create", do_create },
	{ "remove", do_remove }, { "rename", do_rename },
};

static void
request_free(struct request *request)
{
	for (size_t i = 0; i < FIELDS; i++)
		free(request->field[i]);
	free(request->data);
}

static bool
request_read(struct request *request)
{
	for (size_t i = 0; i < FIELDS; i++)
		if (getdelim(&request->field[i], &(size_t){ 0 }, '\0', stdin) < 0)
			return false;
	request->size = strtoul(request->field[SIZE], NULL, 10);
	request->data = xcalloc(request->size + 1, 1);
	return fread(request->data, 1, request->size, stdin) == request->size;
}

static bool
serve_one(void)
{
	CLEANUP(request_free) struct request request = { 0 };
	autobuf struct buf out = { 0 };
	int failure = ENOSYS;

	if (!request_read(&request))
		return false;
	for (size_t i = 0; i < COUNT(operations); i++)
		if (strcmp(operations[i].name, request.field[OPERATION]) == 0)
			failure = operations[i].run(&request, &out) ? 0 : errno;
	printf("%d %zu\n", failure, out.len);
	return fwrite(buf_str(&out), 1, out.len, stdout) == out.len && fflush(stdout) == 0;
}

int
file_server_main(UNUSED void *unused)
{
	/* As an exec would. The keeper must look into us; Landlock keeps other commands out. */
	if (prctl(PR_SET_DUMPABLE, 1) < 0)
		return EXIT_FAILURE;
	while (serve_one())
		continue;
	return feof(stdin) ? EXIT_SUCCESS : EXIT_FAILURE;
}
