#include "base/net/reserve.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#define BANDS 24
#define WIDEST_BAND 128
#define PORTIONS 8

static size_t
table_size(void)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur;
}

bool
reserve_allows(int fd, enum rank rank)
{
	size_t size = table_size();

	if ((size_t)fd < size - rank * MIN(size / BANDS, WIDEST_BAND))
		return true;
	errno = EMFILE;
	return false;
}

size_t
reserve_portion(size_t most)
{
	return MIN(most, table_size() / PORTIONS + 1);
}
