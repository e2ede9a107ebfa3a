/* Whole files and folders. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* Each appends to out, and refuses more than limit bytes. */
MUST_USE bool fd_read_all(int fd, size_t limit, struct buf *out, struct error *err);
MUST_USE bool file_read(const char *path, size_t limit, struct buf *out, struct error *err);
/* For what a person saved: drops a BOM, reads UTF-16 as UTF-8, and turns CRLF and CR into LF. */
MUST_USE bool file_read_text(const char *path, size_t limit, struct buf *out, struct error *err);
/* Keeps those two from waiting on a FIFO, which a jailed gateway could swap for its config. */
void file_never_wait(void);

MUST_USE bool fd_write_all(int fd, struct slice bytes, struct error *err);
/* Atomic and durable. file_create fails with EEXIST where file_replace overwrites. */
MUST_USE bool file_create(const char *path, struct slice bytes, mode_t mode, struct error *err);
MUST_USE bool file_replace(const char *path, struct slice bytes, mode_t mode, struct error *err);

/* With its missing parents. */
MUST_USE bool folder_make(const char *path, mode_t mode, struct error *err);
/* Durably renames a finished folder. path must be missing, or an empty folder. */
MUST_USE bool folder_publish(const char *draft, const char *path, struct error *err);
