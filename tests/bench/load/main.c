#include <err.h>

#include "tests/bench/load/load.h"

static uint16_t
number(const char *text)
{
	uint64_t value;

	if (!slice_to_u64(slice_of(text), &value) || value == 0 || value > UINT16_MAX)
		errx(2, "'%s' is not a number from 1 to 65535", text);
	return value;
}

int
main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "upstream") == 0)
		run_upstream(number(argv[2]));
	if (argc != 5 || strcmp(argv[1], "client") != 0)
		errx(2, "usage: load upstream PORT | load client PORT CONNECTIONS REQUEST_FILE");
	run_client(number(argv[2]), number(argv[3]), argv[4]);
	return 0;
}
