#include "tests/unit/unit.h"

#include "agent/untrusted.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/crypto.h"

static struct error err;

static void
plant(struct store *store, const char *table, const char *name, int days_ago)
{
	autofree char *row = xasprintf("%lld a page", (long long)(clock_now() / DAY_MS - days_ago));
	struct change change = { 0 };

	change_put(&change, table, slice_of(sha256_hex(slice_of(name)).text), slice_of(row));
	store_commit(store, &change, NULL, NULL);
	store_settle(store);
}

static bool
has_read(struct store *store, const char *session)
{
	autobuf struct buf source = { 0 };

	return untrusted_source(store, "main", session, &source) &&
	       slice_is(buf_slice(&source), "a page");
}

static void
only_what_has_long_been_unused_is_forgotten(void **state)
{
	assert_true(store_create(*state, &err));

	struct store *store = store_open(*state, &err);

	plant(store, "untrusted", "main idle", 92);
	plant(store, "untrusted", "main resting", 88);
	plant(store, "untrusted", "main resumed", 92);
	plant(store, "recipients", "main lost", 92);
	recipient_note(store, "main", "friend");
	assert_true(has_read(store, "resumed"));
	store_settle(store);

	untrusted_prune(store, clock_now());
	store_settle(store);
	assert_false(has_read(store, "idle") || recipient_is_known(store, "main", "lost"));
	assert_true(has_read(store, "resting") && has_read(store, "resumed"));
	assert_true(recipient_is_known(store, "main", "friend"));
	store_settle(store);
	store_close(store);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(only_what_has_long_been_unused_is_forgotten,
		                                scratch_setup, scratch_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
