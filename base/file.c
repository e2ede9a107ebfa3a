#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"

#define READ_SIZE 4096

static int read_flags = O_RDONLY | O_CLOEXEC | O_NOCTTY;

void
file_never_wait(void)
{
	read_flags |= O_NONBLOCK;
}

bool
fd_read_all(int fd, size_t limit, struct buf *out, struct error *err)
{
	for (size_t total = 0; total <= limit;) {
		size_t room = total > READ_SIZE ? total : READ_SIZE;
		ssize_t got = read(fd, buf_reserve(out, room), room);
		if (got == 0)
			return true;
		if (got < 0 && errno != EINTR)
			return error_sys(err, "cannot read");
		if (got > 0) {
			buf_grew(out, got);
			total += got;
		}
	}
	return error_set(err, "it is larger than the limit of %zu bytes", limit);
}

bool
file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
	autoclose int fd = open(path, read_flags);

	if (fd < 0)
		return error_sys(err, "cannot open %s", path);
	return fd_read_all(fd, limit, out, err) || error_wrap(err, "%s", path);
}

static uint32_t
utf16_unit(struct slice bytes, size_t at, bool little)
{
	const unsigned char *unit = (const unsigned char *)bytes.ptr + at;

	return little ? unit[0] | unit[1] << 8 : unit[0] << 8 | unit[1];
}

static bool
utf16_convert(struct slice bytes, bool little, struct buf *out)
{
	for (size_t at = 0; at + 1 < bytes.len; at += 2) {
		uint32_t point = utf16_unit(bytes, at, little);
		if (utf16_is_surrogate(point)) {
			at += 2;
			if (at + 1 >= bytes.len ||
			    !utf16_join(&point, utf16_unit(bytes, at, little)))
				return false;
		}
		utf8_encode(out, point);
	}
	return bytes.len % 2 == 0;
}

static void
add_with_newlines(struct buf *out, struct slice text)
{
	if (slice_starts(text, "\ufeff"))
		text = slice_skip(text, 3);
	buf_reserve(out, text.len);
	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] != '\r')
			buf_putc(out, text.ptr[i]);
		else if (i + 1 == text.len || text.ptr[i + 1] != '\n')
			buf_putc(out, '\n');
	}
}

bool
file_read_text(const char *path, size_t limit, struct buf *out, struct error *err)
{
	/* The file may hold a secret. */
	CLEANUP(buf_wipe) struct buf raw = { 0 };
	CLEANUP(buf_wipe) struct buf converted = { 0 };

	if (!file_read(path, limit, &raw, err))
		return false;
	struct slice text = buf_slice(&raw);
	bool little = slice_starts(text, "\xff\xfe");
	if (little || slice_starts(text, "\xfe\xff")) {
		buf_reserve(&converted, 2 * text.len);
		if (!utf16_convert(text, little, &converted))
			return error_set(err, "%s is broken UTF-16; save it as UTF-8", path);
		text = buf_slice(&converted);
	}
	add_with_newlines(out, text);
	return true;
}

bool
fd_write_all(int fd, struct slice bytes, struct error *err)
{
	while (bytes.len > 0) {
		ssize_t sent = write(fd, bytes.ptr, bytes.len);
		if (sent < 0 && errno != EINTR)
			return error_sys(err, "cannot write");
		if (sent > 0)
			bytes = slice_skip(bytes, sent);
	}
	return true;
}

static bool
sync_folder_of(const char *path)
{
	autofree char *copy = xstrdup(path);
	autoclose int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) == 0;
}

static bool
file_put(const char *path, struct slice bytes, mode_t mode, bool replace, struct error *err)
{
	autofree char *draft = xasprintf("%s.XXXXXX", path);
	autoclose int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return error_sys(err, "cannot write %s", path);
	bool done = fchmod(fd, mode) == 0 && fd_write_all(fd, bytes, NULL) && fsync(fd) == 0 &&
	            (replace ? rename(draft, path) : link(draft, path)) == 0;
	int cause = errno;
	if (!done || !replace)
		unlink(draft);
	errno = cause;
	return (done && sync_folder_of(path)) || error_sys(err, "cannot write %s", path);
}

bool
file_create(const char *path, struct slice bytes, mode_t mode, struct error *err)
{
	return file_put(path, bytes, mode, false, err);
}

bool
file_replace(const char *path, struct slice bytes, mode_t mode, struct error *err)
{
	return file_put(path, bytes, mode, true, err);
}

bool
folder_make(const char *path, mode_t mode, struct error *err)
{
	autofree char *prefix = xstrdup(path);
	struct stat status;

	for (size_t end = 1, len = strlen(path); end <= len; end++) {
		if (end < len && path[end] != '/')
			continue;
		prefix[end] = '\0';
		if (access(prefix, F_OK) != 0 && mkdir(prefix, mode) != 0 && errno != EEXIST)
			return error_sys(err, "cannot make the folder %s", prefix);
		prefix[end] = path[end];
	}
	if (stat(path, &status) != 0)
		return error_sys(err, "cannot make the folder %s", path);
	return S_ISDIR(status.st_mode) || error_set(err, "%s is not a folder; move it away", path);
}

bool
folder_publish(const char *draft, const char *path, struct error *err)
{
	autoclose int fd = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return (fd >= 0 && fsync(fd) == 0 && rename(draft, path) == 0 && sync_folder_of(path)) ||
	       error_sys(err, "cannot make the folder %s", path);
}
