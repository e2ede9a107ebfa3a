/* Takes the place of a helper's program, and runs PROGRAM.real with orders.so loaded into it. */
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *program, *library;

	if (argc > 0 && self && asprintf(&program, "%s.real", self) > 0 &&
	    asprintf(&library, "%s/orders.so", dirname(self)) > 0 &&
	    setenv("LD_PRELOAD", library, 1) == 0)
		execv(program, argv);
	perror("with_orders");
	_exit(1);
}
