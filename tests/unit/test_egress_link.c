#include "tests/unit/unit.h"

#include "egress/link.h"

/* The example in "Authenticating Requests: Using Query Parameters", in Amazon S3's reference. */
static void
the_signature_is_that_of_the_published_example(UNUSED void **state)
{
	autobuf struct buf target = { 0 };
	struct link link = {
		.method = "GET",
		.host = "examplebucket.s3.amazonaws.com",
		.path = SLICE("/test.txt"),
		.key_id = "AKIAIOSFODNN7EXAMPLE",
		.secret = SLICE("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
		.region = "us-east-1",
		.life = DAY_MS,
	};
	int64_t claimed = 0;

	assert_true(clock_parse(SLICE("2013-05-24T00:00:00Z"), &link.signed_at));
	link_sign(&link, &target);
	assert_string_equal(
	    target.data,
	    "/test.txt?X-Amz-Algorithm=AWS4-HMAC-SHA256"
	    "&X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20130524%2Fus-east-1%2Fs3%2Faws4_request"
	    "&X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&X-Amz-SignedHeaders=host"
	    "&X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
	assert_true(link_date(buf_slice(&target), &claimed));
	assert_int_equal(claimed, link.signed_at);
}

static void
a_users_name_is_escaped_as_a_signature_needs(UNUSED void **state)
{
	autobuf struct buf out = { 0 };

	link_escape(&out, SLICE("a.b-c_d~/e f@\\\xc3\xa9"));
	assert_string_equal(out.data, "a.b-c_d~%2Fe%20f%40%5C%C3%A9");
}

static void
a_key_stays_under_its_prefix(UNUSED void **state)
{
	const char *const bad[] = { "",     "..",   "../x", "a/../b", "a..b", "/a",
		                    "a/",   "a//b", "./a",  "a/.",    "a b",  "%2e%2e",
		                    "a\\b", "a?b",  "a#b",  "a+b",    "a\nb", "\xc3\xa9" };
	char longest[514];
	struct error err;

	for (size_t i = 0; i < COUNT(bad); i++)
		assert_false(link_check_key(slice_of(bad[i]), &err));
	assert_false(link_check_key(SLICE("a\0b"), &err));
	assert_true(link_check_key(SLICE(".cache/Report_1-2.tar.gz"), &err));
	memset(longest, 'a', sizeof(longest));
	assert_false(link_check_key(slice_at(longest, 256), &err));
	longest[255] = longest[500] = '/';
	assert_true(link_check_key(slice_at(longest, 512), &err));
	assert_false(link_check_key(slice_at(longest, 513), &err));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_signature_is_that_of_the_published_example),
		cmocka_unit_test(a_users_name_is_escaped_as_a_signature_needs),
		cmocka_unit_test(a_key_stays_under_its_prefix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
