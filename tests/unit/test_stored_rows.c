/* A damaged row of the approvals or the history stops the start with a message. */
#include "tests/unit/queue.h"

#include "approvals/approvals.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "history/history.h"

#define ASKED "'v':1,'expiresAt':'2099-01-01T00:00:00Z','subject':'s','summary':'s'"
#define REQUEST ASKED ",'warnings':[]"
#define LATEST "'latest':{'resource':'config','time':'t','origin':'baseline','version':1}"

/* In value, ' stands for ". */
struct row {
	const char *table, *key, *value;
};

static const struct row sound[] = {
	{ "approvals.live", "1", "a" },
	{ "approvals", "a", "{" REQUEST ",'id':'a','state':'denied','votes':[]}" },
	{ "approvals.shown", "a", "{'v':1}" },
	{ "approvals.grants", "g", "{'v':1,'id':'g','votes':[{'approver':'ana'}]}" },
	{ "approvers", "keys", "{'v':1,'generation':1,'keys':[]}" },
	{ "history.heads", "config", "{'v':1,'value':{" LATEST ",'content':{}}}" },
	{ "history.claims", "c", "{'v':1,'value':{'id':'c'}}" },
};

static const struct row damaged[] = {
	{ "approvals.live", "2", "a" },
	{ "approvals", "a", "{" REQUEST ",'id':'b','state':'denied','votes':[]}" },
	{ "approvals", "a", "{" REQUEST ",'id':'a','state':'new','votes':[]}" },
	{ "approvals", "a", "{" REQUEST ",'id':'a','state':'denied','votes':[{}]}" },
	{ "approvals", "a", "{" ASKED ",'id':'a','state':'denied','votes':[],'warnings':[1]}" },
	{ "approvals.grants", "g", "{'v':1,'votes':[]}" },
	{ "approvals.grants", "g", "{'v':1,'id':'g','votes':[{}]}" },
	{ "approvers", "keys", "{'v':1,'generation':1,'keys':[{'name':'ana'}]}" },
	{ "approvers", "keys", "{'v':1,'generation':1}" },
	{ "history.heads", "config", "{'v':1,'value':{" LATEST ",'content':'text'}}" },
	{ "history.heads", "config", "{'v':1,'value':{'content':null,'approved':{}}}" },
	{ "history.heads", "job:j", "{'v':1,'value':{" LATEST ",'content':{}}}" },
	{ "history.claims", "c", "{'v':1,'value':{}}" },
};

static void
put(struct change *change, const struct row *row)
{
	autofree char *value = xstrdup(row->value);

	for (char *quote = value; (quote = strchr(quote, '\''));)
		*quote = '"';
	change_put(change, row->table, slice_of(row->key), slice_of(value));
}

static bool
opens_with(struct store *store, const char *home, const struct row *row, struct error *err)
{
	struct change change = { 0 };

	for (size_t i = 0; i < COUNT(sound); i++)
		put(&change, &sound[i]);
	put(&change, row);
	store_commit(store, &change, NULL, NULL);
	store_settle(store);

	struct world world = { .store = store };
	struct approvals_env queue_env = env_of(&world, home);
	struct approvals *queue = approvals_open(&queue_env, err);
	struct history_env env = { .store = store, .approvals = queue };
	struct history *history = queue ? history_open(&env, err) : NULL;
	bool opened = history != NULL;

	history_close(history);
	approvals_close(queue);
	change_delete(&change, row->table, slice_of(row->key));
	store_commit(store, &change, NULL, NULL);
	return opened;
}

static void
a_row_that_lacks_what_is_relied_on_is_damage(void **state)
{
	struct error err;

	assert_true(store_create(*state, &err));

	struct store *store = store_open(*state, &err);

	assert_true(opens_with(store, *state, &sound[0], &err));
	for (size_t i = 0; i < COUNT(damaged); i++) {
		if (opens_with(store, *state, &damaged[i], &err))
			fail_msg("loaded %s", damaged[i].value);
		assert_contains(err.text, "is damaged; restore a backup");
	}
	store_close(store);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_row_that_lacks_what_is_relied_on_is_damage,
		                                scratch_setup, scratch_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
