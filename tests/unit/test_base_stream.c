#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/net/stream.h"

#define MORE_THAN_FITS ((size_t)8 << 20)

/* As a front could, which keeps a copy of a socket that it has handed over. */
static void
a_socket_that_is_made_to_block_does_not_stall_the_loop(UNUSED void **state)
{
	autofree char *bytes = xcalloc(1, MORE_THAN_FITS);
	struct loop *loop = loop_new();
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);

	struct stream *stream = stream_open(loop, pair[0], NO_SLICE);

	assert_int_equal(fcntl(pair[0], F_SETFL, 0), 0);
	alarm(60);
	stream_write(stream, slice_at(bytes, MORE_THAN_FITS));
	loop_turn(loop);
	alarm(0);
	assert_true(stream_backlog(stream) > 0);
	stream_abort(stream);
	loop_free(loop);
	close(pair[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_socket_that_is_made_to_block_does_not_stall_the_loop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
