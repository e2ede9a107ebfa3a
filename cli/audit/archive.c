/* audit archive, archives and verify-archive. */
#include "audit/archive.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "audit/store.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/home.h"
#include "base/user.h"
#include "base/when.h"
#include "cli/audit/audit.h"
#include "cli/table.h"

static void
print_archives(const json_t *archives)
{
	static const char *const headings[] = { "RECORDS", "FROM", "TO", "KIB", "HERE", "FILE" };
	CLEANUP(table_free) struct table table = { .columns = COUNT(headings) };

	for (size_t i = 0; i < COUNT(headings); i++)
		table_add(&table, headings[i]);
	for (size_t i = 0; i < json_array_size(archives); i++) {
		const json_t *archive = json_array_get(archives, i);
		autofree char *records =
		    xasprintf("%" PRId64 "-%" PRId64, json_get_int(archive, "first", 0),
		              json_get_int(archive, "last", 0));
		autofree char *since = xasprintf("%.10s", json_get_str(archive, "since"));
		autofree char *until = xasprintf("%.10s", json_get_str(archive, "until"));
		autofree char *kib =
		    xasprintf("%" PRId64, (json_get_int(archive, "bytes", 0) + 1023) / 1024);

		table_add(&table, records);
		table_add(&table, since);
		table_add(&table, until);
		table_add(&table, kib);
		table_add(&table,
		          json_is_false(json_object_get(archive, "present")) ? "no" : "yes");
		table_add(&table, json_get_str(archive, "file"));
	}
	table_print(&table);
}

/* Takes result, which may be NULL after an error. */
static bool
print_result(const struct cli *cli, json_t *result, const char *if_none)
{
	json_auto_t *owned = result;
	const json_t *archives = json_object_get(owned, "archives");

	if (!owned)
		return false;
	if (cli->json)
		cli_print_json(owned);
	else if (json_array_size(archives) == 0)
		cli_say("%s", if_none);
	else
		print_archives(archives);
	return true;
}

static json_t *
archive_stopped(const char *home, int64_t before, struct error *err)
{
	autofree char *folder = xasprintf("%s/" STORE_FOLDER, home);
	autofree char *user = user_name(getuid());
	struct archiving job = { before, user };
	struct stat status;

	if (stat(folder, &status) == 0 && status.st_uid != geteuid()) {
		autofree char *owner = user_name(status.st_uid);

		error_set(
		    err,
		    "the daemon could not read an archive that %s wrote; start the daemon, or "
		    "run this as %s",
		    user, owner);
		return NULL;
	}

	struct store *store = store_open(home, err);
	json_t *made = store ? archive_run(store, &job, err) : NULL;

	store_close(store);
	return made ? json_pack("{so}", "archives", made) : NULL;
}

bool
audit_archive(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, NULL);
	struct when when;

	if (!cli_has(cli, "before"))
		return error_as(err, REASON_USAGE, "say which records, as in --before 30d");
	if (!when_parse(slice_of(cli_value(cli, "before")), clock_now(), &when, err))
		return error_wrap(err, "--before");

	struct time_text before = clock_format(when.first);
	autofree char *question = xasprintf("Move the records from before %s into " ARCHIVE_FOLDER
	                                    "/ in the state folder? They stay searchable.",
	                                    before.text);

	if (!cli_confirm(cli, question, err))
		return false;
	return print_result(
	    cli,
	    home && store_is_idle(home)
	        ? archive_stopped(home, when.first, err)
	        : cli_call(cli, "audit.archive", json_pack("{ss}", "before", before.text), err),
	    "nothing to do: no record from before then is left in the store");
}

bool
audit_archives(struct cli *cli, struct error *err)
{
	return print_result(cli, audit_ask(cli, "audit.archives", NULL, NULL, NULL, err),
	                    "no record has been archived");
}

bool
audit_verify_archive(struct cli *cli, struct error *err)
{
	autobuf struct buf bytes = { 0 };
	struct range records;
	struct log_key key;

	if (!file_read(cli->operands[0], ARCHIVE_MAX_BYTES, &bytes, err) ||
	    !audit_trusted_key(cli, &key, err))
		return false;
	if (!archive_check(buf_slice(&bytes), &key, &records, err))
		return error_wrap(err, "%s is no valid archive", cli->operands[0]);

	json_auto_t *result =
	    json_pack("{sb so sI sI}", "ok", true, "origin", json_text(slice_of(key.origin)),
	              "first", (json_int_t)records.first, "last", (json_int_t)records.end - 1);

	if (cli->json)
		cli_print_json(result);
	else
		cli_print("ok: records %" PRIu64 " to %" PRIu64 " of the log %s", records.first,
		          records.end - 1, key.origin);
	return true;
}
