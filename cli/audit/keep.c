/* audit export, backup, moved, rekey and reindex. */
#include <stdio.h>

#include "audit/csv.h"
#include "audit/ocsf.h"
#include "audit/store.h"
#include "base/home.h"
#include "base/user.h"
#include "cli/audit/audit.h"

/* Not cli_write, which would spell out each row's CR on a terminal. The cells are safe already. */
static bool
write_csv(struct slice rows, struct error *err)
{
	return fwrite(rows.ptr, 1, rows.len, stdout) == rows.len ||
	       error_sys(err, "cannot write the output");
}

/* Holds the heading back until the query has been accepted. */
static bool
write_row(void *ctx, struct slice record, struct error *err)
{
	struct buf *rows = ctx;

	csv_row(rows, record);

	bool ok = write_csv(buf_slice(rows), err);

	buf_truncate(rows, 0);
	return ok;
}

static bool
write_event(void *ctx, struct slice record, struct error *err)
{
	autobuf struct buf event = { 0 };

	ocsf_event(&event, record);
	return cli_write_line(ctx, buf_slice(&event), err);
}

bool
audit_export(struct cli *cli, struct error *err)
{
	const char *format = cli_value(cli, "format") ?: "jsonl";
	rpc_item_fn *write = strcmp(format, "jsonl") == 0  ? cli_write_line
	                     : strcmp(format, "csv") == 0  ? write_row
	                     : strcmp(format, "ocsf") == 0 ? write_event
	                                                   : NULL;
	autobuf struct buf rows = { 0 };

	if (!write)
		return error_as(err, REASON_USAGE, "--format is ocsf, jsonl or csv, not \"%s\"",
		                format);

	json_t *params = audit_filter(cli, err);

	if (!params)
		return false;
	if (write == write_row)
		csv_heading(&rows);

	json_auto_t *result = audit_ask(cli, "audit.query", params, write, &rows, err);

	return result && write_csv(buf_slice(&rows), err);
}

bool
audit_backup(struct cli *cli, struct error *err)
{
	const char *path = cli->operands[0];
	/* Asking for a checkpoint makes a running daemon commit what it has queued. */
	json_auto_t *head = audit_ask(cli, "audit.checkpoint", NULL, NULL, NULL, err);
	struct store *store = head ? audit_open(cli, err) : NULL;
	bool ok = store && store_backup(store, path, err);

	store_close(store);
	if (!ok)
		return false;

	json_auto_t *result = json_pack("{so}", "backup", json_text(slice_of(path)));

	if (cli->json)
		cli_print_json(result);
	else
		cli_say("wrote %s; it holds the private keys, so guard it like the original", path);
	return true;
}

bool
audit_moved(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	autofree char *user = user_name(getuid());
	struct store *store = home ? store_open(home, err) : NULL;
	bool moved = false;
	bool ok = store && store_adopt_move(store, user, &moved, err);

	store_close(store);
	if (ok && cli->json)
		printf("{\"moved\":%s}\n", moved ? "true" : "false");
	else if (ok && moved)
		cli_say("%s keeps its tokens and requests; delete the old folder, which must never "
		        "be served again",
		        home);
	else if (ok)
		cli_say("nothing to do: %s is no copy, or has been served already", home);
	return ok;
}

bool
audit_rekey(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	autofree char *user = user_name(getuid());
	autobuf struct buf former = { 0 };
	autobuf struct buf key = { 0 };

	if (!home || !store_rekey(home, user, &former, &key, err))
		return false;

	json_auto_t *result = json_pack("{so so}", "formerKey", json_text(buf_slice(&former)),
	                                "key", json_text(buf_slice(&key)));

	if (cli->json) {
		cli_print_json(result);
		return true;
	}
	cli_say("the log's key was %s", buf_str(&former));
	cli_say("its key is now    %s", buf_str(&key));
	cli_say("Unless the first is the key that you saved, the log is forged. Save the second.");
	return true;
}

bool
audit_reindex(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	struct store *store = home ? store_open(home, err) : NULL;
	bool ok = store && store_reindex(store, err);

	store_close(store);
	if (ok && cli->json)
		puts("{\"reindexed\":true}");
	else if (ok)
		cli_say("rebuilt the index");
	return ok;
}
