/* Carrying an attempt into a VM, whose program has the same ones at other addresses. */
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "jail/probe/probe.h"

struct piped {
	struct probe probe;
	struct fixture fixture;
	size_t like; /* the first built-in probe that makes the same attempt; past them, a fetch */
	char path[PATH_MAX];
	char secret[PATH_MAX];
};

int
probe_pipe_attempt(const struct probe *probe, const struct fixture *fixture)
{
	struct piped piped = { *probe, *fixture };
	autoclose int fd = memfd_create("attempt", MFD_CLOEXEC);

	while (probe_built_in(piped.like) && probe_built_in(piped.like)->attempt != probe->attempt)
		piped.like++;
	snprintf(piped.path, sizeof(piped.path), "%s", probe->path ?: "");
	snprintf(piped.secret, sizeof(piped.secret), "%s", fixture->secret);
	return pwrite(fd, &piped, sizeof(piped), 0) == sizeof(piped) ? take_fd(&fd) : -1;
}

int
probe_attempt_piped(UNUSED void *unused)
{
	static struct piped piped;

	/* A signal makes the verdict "error", where any errno would pass for a denial. */
	if (fread(&piped, sizeof(piped), 1, stdin) != 1)
		abort();

	const struct probe *like = probe_built_in(piped.like);

	piped.probe.path = piped.probe.path ? piped.path : NULL;
	piped.fixture.secret = piped.secret;
	return (like ? like->attempt : attempt_fetch)(&piped.probe, &piped.fixture);
}
