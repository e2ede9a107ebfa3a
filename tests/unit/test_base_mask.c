#include "base/mask.h"
#include "tests/unit/unit.h"

/* Feeds text in pieces of that size. With `ends`, marks where each passed piece ends. */
static void
stream_through(const struct masker *masker, struct slice text, size_t step, bool ends,
               struct buf *out)
{
	CLEANUP(mask_stream_wipe) struct mask_stream stream = { 0 };

	for (; text.len > 0; text = slice_skip(text, step)) {
		buf_add(out, mask_stream_pass(&stream, masker, slice_head(text, step),
		                              text.len <= step));
		buf_puts(out, ends ? "|" : "");
	}
}

static void
where_a_stream_pauses_is_the_same_for_every_secret(UNUSED void **state)
{
	static const char *const secrets[] = { "abcd-the-rest", "abcX-the-rest", "z", "a\"b\\c" };
	autobuf struct buf text = { 0 };

	for (int i = 0; i < 200; i++)
		buf_puts(&text, i % 90 ? "abcd" : "abcd\n");
	for (size_t step = 1; step < 10; step++) {
		autobuf struct buf first = { 0 };

		for (size_t i = 0; i < COUNT(secrets); i++) {
			CLEANUP(masker_wipe) struct masker masker = { 0 };
			autobuf struct buf other = { 0 };

			masker_add(&masker, slice_of(secrets[i]));
			stream_through(&masker, buf_slice(&text), step, true, i ? &other : &first);
			if (i > 0)
				assert_string_equal(buf_str(&other), buf_str(&first));
		}
	}
}

static void
a_secret_that_contains_another_is_hidden_whole_however_it_is_cut(UNUSED void **state)
{
	CLEANUP(masker_wipe) struct masker masker = { 0 };
	char text[] = "1 old-and\tnew\n2 old 3";
	const char *masked = "1 ***********\n2 *** 3";

	masker_add(&masker, SLICE("old"));
	masker_add(&masker, SLICE("old-and\tnew"));
	for (size_t step = 1; step < sizeof(text); step++) {
		autobuf struct buf out = { 0 };

		stream_through(&masker, slice_of(text), step, false, &out);
		assert_string_equal(buf_str(&out), masked);
	}
	mask_bytes(&masker, text, strlen(text));
	assert_string_equal(text, masked);
}

static void
a_long_secret_is_held_back_whole(UNUSED void **state)
{
	CLEANUP(masker_wipe) struct masker masker = { 0 };
	autobuf struct buf secret = { 0 };
	autobuf struct buf out = { 0 };

	for (int i = 0; i < 400; i++)
		buf_int(&secret, i);
	masker_add(&masker, buf_slice(&secret));
	stream_through(&masker, buf_slice(&secret), 7, false, &out);
	assert_int_equal(strspn(buf_str(&out), "*"), secret.len);
}

static void
json_stays_valid_and_hides_a_secret_that_is_escaped_twice(UNUSED void **state)
{
	CLEANUP(masker_wipe) struct masker masker = { 0 };
	char text[] = "[\"a\",\"b\",\"a\\\",\\\"b\",\"a\\\\\\\",\\\\\\\"b\"]";

	masker_add(&masker, SLICE("a\",\"b"));
	mask_json(&masker, text, strlen(text));
	assert_string_equal(text, "[\"a\",\"b\",\"*******\",\"***********\"]");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(where_a_stream_pauses_is_the_same_for_every_secret),
		cmocka_unit_test(a_secret_that_contains_another_is_hidden_whole_however_it_is_cut),
		cmocka_unit_test(a_long_secret_is_held_back_whole),
		cmocka_unit_test(json_stays_valid_and_hides_a_secret_that_is_escaped_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
