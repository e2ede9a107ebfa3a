/* Going on with a log whose signing key is lost. */
#include <stdio.h>

#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/file.h"

struct rekeying {
	struct log_key former;
	struct buf all_former; /* a line each */
	struct buf head;       /* the last that the lost key signed */
};

static void
rekeying_free(struct rekeying *rekeying)
{
	buf_free(&rekeying->all_former);
	buf_free(&rekeying->head);
}

static bool
read_former(struct txn *txn, void *ctx, struct error *err)
{
	struct rekeying *rekeying = ctx;

	buf_add(&rekeying->all_former, txn_get(txn, DB_META, META_FORMER_KEYS));
	buf_add(&rekeying->head, txn_get(txn, DB_META, META_HEAD));
	return tree_key(txn, &rekeying->former, err);
}

/* The ledger first checks the tree against the former key, as it would at any start. */
static bool
commit(struct store *store, const char *user, struct buf *former, struct buf *key,
       struct error *err)
{
	CLEANUP(rekeying_free) struct rekeying rekeying = { 0 };
	CLEANUP(change_free) struct change change = { 0 };
	autobuf struct buf members = { 0 };

	if (!db_read(store->db, read_former, &rekeying, err))
		return false;
	log_key_format(former, &rekeying.former);
	log_key_format(key, signer_key(store->ledger.signer));
	buf_printf(&rekeying.all_former, "%s\n", buf_str(former));

	emit_str(&members, "event", "rekeyed");
	emit_str(&members, "user", user);
	emit_slice(&members, "formerKey", buf_slice(former));
	emit_slice(&members, "key", buf_slice(key));
	emit_slice(&members, "checkpoint", buf_slice(&rekeying.head));
	change_record(&change, "store", buf_slice(&members));
	step_add(&change.steps, &(struct step){ STEP_META, 0, META_KEY, buf_slice(key) });
	step_add(&change.steps,
	         &(struct step){ STEP_META, 0, META_FORMER_KEYS, buf_slice(&rekeying.all_former) });

	store->ledger.db = store->db;
	store->ledger.gateway = store->gateway;
	store->ledger.former = &rekeying.former;

	bool ok = ledger_commit(&store->ledger, buf_slice(&change.steps), true, err);

	store->ledger.former = NULL;
	return ok;
}

/*
 * A key that is there is never replaced: a store that it did not sign may be a forgery. The new key
 * gets its name last, so that after an interruption it is still lost, and this can be run again.
 */
static bool
replace_key(struct store *store, const char *user, struct buf *former, struct buf *key,
            struct error *err)
{
	autofree char *folder = xasprintf("%s/" KEYS_FOLDER, store->home);
	autofree char *path = xasprintf("%s/" SIGNING_KEY, store->home);
	autofree char *draft = xasprintf("%s.new", path);

	if (access(path, F_OK) == 0)
		return error_set(err, "%s is not lost; if it is damaged, remove it first", path);
	unlink(draft);

	bool ok = folder_make(folder, 0700, err) && signer_create(draft, err) &&
	          (store->ledger.signer = store_signer(draft, store->gateway, err)) &&
	          commit(store, user, former, key, err) &&
	          (rename(draft, path) == 0 || error_sys(err, "cannot write %s", path));

	unlink(draft);
	return ok;
}

bool
store_rekey(const char *home, const char *user, struct buf *former, struct buf *key,
            struct error *err)
{
	struct store *store = store_open_locked(home, err);
	bool ok = store && replace_key(store, user, former, key, err);

	store_close(store);
	return ok;
}
