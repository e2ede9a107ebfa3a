#include "tests/unit/unit.h"

#include "base/net/http_syntax.h"

/* Some servers end a line at a lone CR, or a value at a NUL. */
static void
a_control_character_anywhere_in_a_head_is_a_fault(UNUSED void **state)
{
	const struct slice heads[] = {
		SLICE("GET / HTTP/1.1\r\nHost: a\rHost: b\r\n\r\n"),
		SLICE("GET / HTTP/1.1\r\nHost: a\0b\r\n\r\n"),
		SLICE("GET / HTTP/1.1\r\nHo\vst: a\r\n\r\n"),
		SLICE("GET / HTTP/1.1\rHost: b\r\nHost: a\r\n\r\n"),
	};

	for (size_t i = 0; i < COUNT(heads); i++)
		assert_contains(http_head_fault(heads[i]), "control character");
	assert_null(http_head_fault(SLICE("GET / HTTP/1.1\r\nA:\t\xc3\xa9\r\n\r\nbody\r\0")));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_control_character_anywhere_in_a_head_is_a_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
