/*
 * The program named gatelatch. It only chooses between the launcher and the rest of the commands,
 * since to load their libraries would take as long as to start a jail.
 */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of `gatelatch [--home FOLDER] jail run ...`, makes the launcher's arguments in place. */
static char **
for_launcher(int argc, char **argv)
{
	int at = argc > 1 && strcmp(argv[1], "--home") == 0 ? 3 : 1;

	if (argc < at + 2 || strcmp(argv[at], "jail") != 0 || strcmp(argv[at + 1], "run") != 0)
		return NULL;

	char *run = argv[at + 1];

	memmove(&argv[3], &argv[1], (at - 1) * sizeof(*argv));
	argv[1] = (char *)"gatelatch-jail";
	argv[2] = run;
	return &argv[1];
}

int
main(int argc, char **argv)
{
	char **launcher = for_launcher(argc, argv);
	char self[PATH_MAX] = "", program[PATH_MAX + 32] = "/proc/self/exe";

	if (readlink(program, self, sizeof(self) - 1) > 0) {
		snprintf(program, sizeof(program), "%s/%s", dirname(dirname(self)),
		         launcher ? "bin/gatelatch-jail" : "libexec/gatelatch-cli");
		execv(program, launcher ? launcher : argv);
	}
	fprintf(stderr, "gatelatch: cannot run %s: %s\n", program, strerror(errno));
	return launcher ? 125 : 1;
}
