/* `gatelatch audit`: its table, and its way to the log. */
#include "cli/audit/audit.h"

#include <inttypes.h>
#include <stdio.h>

#include "audit/record.h"
#include "audit/redact.h"
#include "audit/review.h"
#include "audit/store.h"
#include "base/file.h"
#include "base/home.h"
#include "base/when.h"

struct store *
audit_open(const struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);

	return home ? store_open_reader(home, err) : NULL;
}

static bool
ignore_item(UNUSED void *ctx, UNUSED struct slice item, UNUSED struct error *err)
{
	return true;
}

/* Only this op needs a key, which a copy that is handed to an auditor may lack. */
static bool
add_marks(const char *home, const char *op, json_t *params, struct error *err)
{
	if (strcmp(op, REVIEW_HASH) != 0)
		return true;

	struct redactor *redactor = redactor_open(home, err);
	bool opened = redactor != NULL;

	if (opened)
		review_add_marks(params, redactor);
	redactor_close(redactor);
	return opened;
}

static json_t *
ask(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *item, void *ctx,
    struct error *err)
{
	json_auto_t *given = params ? params : json_object();
	autofree char *home = home_find(cli->home, NULL);
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;

	/* The store is asked first, as a copy's socket can be a link to the original's daemon. */
	if (!home || !store_is_idle(home)) {
		if (cli_connect(cli, &rpc, err))
			return rpc_send(&rpc, op, json_incref(given), err)
			           ? rpc_receive(&rpc, item, ctx, err)
			           : NULL;
		if (strcmp(err->reason, REASON_NO_DAEMON) != 0)
			return NULL;
	}

	struct store *store = audit_open(cli, err);
	json_t *result = store && add_marks(home, op, given, err)
	                     ? review_run(store, op, given, item ? item : ignore_item, ctx, err)
	                     : NULL;

	store_close(store);
	return result;
}

json_t *
audit_ask(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *item, void *ctx,
          struct error *err)
{
	json_t *result = ask(cli, op, params, item, ctx, err);
	const json_t *missing = json_object_get(result, "missing");

	for (size_t i = 0; i < json_array_size(missing); i++) {
		const json_t *archive = json_array_get(missing, i);

		(void)fflush(stdout);
		cli_say("this lacks records %" PRId64 " to %" PRId64
		        ", from %s to %s: " ARCHIVE_FOLDER "/%s is not here",
		        json_get_int(archive, "first", 0), json_get_int(archive, "last", 0),
		        json_get_str(archive, "since"), json_get_str(archive, "until"),
		        json_get_str(archive, "file"));
	}
	return result;
}

static bool
set_time(const struct cli *cli, json_t *params, const char *name, bool last, struct error *err)
{
	struct when when;

	if (!cli_has(cli, name))
		return true;
	if (!when_parse(slice_of(cli_value(cli, name)), clock_now(), &when, err))
		return error_wrap(err, "--%s", name);
	json_object_set_new(params, name,
	                    json_string(clock_format(last ? when.last : when.first).text));
	return true;
}

json_t *
audit_filter(const struct cli *cli, struct error *err)
{
	json_auto_t *params = json_object();

	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (cli_has(cli, field_name(field)))
			json_object_set(params, field_name(field),
			                cli_values(cli, field_name(field)));
	if (cli_has(cli, "text"))
		json_object_set_new(params, "text", json_string(cli_value(cli, "text")));
	if (!set_time(cli, params, "since", false, err) ||
	    !set_time(cli, params, "until", true, err))
		return NULL;
	return TAKE(params);
}

bool
audit_number(json_t *params, const char *name, const char *text, struct error *err)
{
	uint64_t number;

	if (!text)
		return true;
	if (!slice_to_u64(slice_of(text), &number) || number >= INT64_MAX)
		return error_as(err, REASON_USAGE, "\"%s\" is not a whole number, from 0", text);
	json_object_set_new(params, name, json_integer((json_int_t)number));
	return true;
}

bool
audit_save(const struct cli *cli, struct slice bytes, struct error *err)
{
	const char *path = cli_value(cli, "output");

	if (!path)
		return cli_write(bytes, err);
	if (!file_create(path, bytes, 0600, err))
		return false;
	cli_say("wrote %s", path);
	return true;
}

/* clang-format off */
#define PERIOD_FLAGS \
	{ "since", "TIME", "from then on: 2h, yesterday, a date, or RFC 3339" }, \
	{ "until", "TIME", "up to then; a day counts to its end" }
#define FILTER_FLAGS PERIOD_FLAGS, \
	{ "subject", "NAME", "by that subject; here and below, * matches anything", true }, \
	{ "token", "ID", "with that token, or one derived from it", true }, \
	{ "method", "GLOB", "of that method", true }, \
	{ "decision", "WORD", "allow, hold or deny", true }, \
	{ "effect", "NAME", "with that effect, such as persona or config", true }, \
	{ "agent", "NAME", "about that agent", true }, \
	{ "resource", "GLOB", "about that resource, such as main/SOUL.md", true }, \
	{ "approval", "ID", "about that held request", true }, \
	{ "approver", "NAME", "decided by that approver", true }, \
	{ "peer", "ADDRESS", "from that address, with or without its port", true }, \
	{ "user", "NAME", "by that Unix user", true }, \
	{ "run", "ID", "in that turn of the agent", true }, \
	{ "kind", "KIND", "of that kind, such as call, tool or token", true }, \
	{ "event", "NAME", "of that step, such as approved", true }, \
	{ "text", "TEXT", "with that exact text anywhere" }
#define OUTPUT_FLAG { "output", "FILE", "write a new file in place of stdout" }
#define KEY_FLAG { "key", "KEY", "the log's key, or a file with it; else this state folder's" }
#define FLAGS(...) (const struct flag[]){ __VA_ARGS__, { 0 } }

static const struct command subcommands[] = {
	{ "query", NULL, "List records", FLAGS(FILTER_FLAGS,
	      { "limit", "N", "only the latest N" },
	      { "follow", NULL, "go on with new records as they come" },
	      { "count-by", "FIELD", "count by a field, or by day, hour or minute" }),
	  audit_query },
	{ "show", "SEQ", "Show one record in full", NULL, audit_show },
	{ "timeline", "[NAME]", "Tell the story of a token, a subject, a request or a turn", FLAGS(
	      { "token", "ID", "that token, and those derived from it" },
	      { "subject", "NAME", "that subject" },
	      { "approval", "ID", "that held request" },
	      { "run", "ID", "that turn of the agent" }, PERIOD_FLAGS),
	  audit_timeline },
	{ "report", NULL, "Write one HTML page for a post-mortem", FLAGS(FILTER_FLAGS, OUTPUT_FLAG),
	  audit_report },
	{ "hash", "[VALUE]", "Find a leaked value, read from stdin if not given", NULL, audit_hash },
	{ "export", NULL, "Print records as they are stored, as CSV or as OCSF", FLAGS(
	      { "format", "FORMAT", "jsonl, the default; csv; or ocsf, for a SIEM" }, FILTER_FLAGS),
	  audit_export },
	{ "checkpoint", NULL, "Print a signed checkpoint of the log as it is now", NULL,
	  audit_checkpoint },
	{ "key", NULL, "Print the public key that checks checkpoints", NULL, audit_key },
	{ "verify", NULL, "Check every record, the tree and the index", FLAGS(
	      { "checkpoint", "FILE", "a saved checkpoint that the log must extend" },
	      { "key", "KEY", "the key to trust, or a file with it; else the store's own" }),
	  audit_verify },
	{ "prove", "[SEQ]", "Print a record's inclusion proof", FLAGS(
	      { "older", "SIZE", "in its place, a consistency proof from that size" }),
	  audit_prove },
	{ "receipt", "APPROVAL", "Write a request, its votes and its outcome, with their proofs",
	  FLAGS(OUTPUT_FLAG), audit_receipt },
	{ "verify-receipt", "FILE", "Check a receipt offline", FLAGS(KEY_FLAG,
	      { "signer", "FILE", "an SSH public key that must have signed the approval", true }),
	  audit_verify_receipt },
	{ "archive", NULL, "Seal old records into compressed files, which stay searchable", FLAGS(
	      { "before", "TIME", "the records from before then: 30d, a date, or now" }),
	  audit_archive },
	{ "archives", NULL, "List the archives, and which of them are here", NULL, audit_archives },
	{ "verify-archive", "FILE", "Check an archive offline", FLAGS(KEY_FLAG),
	  audit_verify_archive },
	{ "backup", "FOLDER", "Copy the state folder, also while the daemon runs", NULL, audit_backup },
	{ "moved", NULL, "Keep the tokens and requests of a state folder that was copied here", NULL,
	  audit_moved },
	{ "rekey", NULL, "Go on with the log under a new key, once keys/audit.key is lost", NULL,
	  audit_rekey },
	{ "reindex", NULL, "Rebuild the index from the records", NULL, audit_reindex },
	{ 0 },
};
/* clang-format on */

const struct command audit_command = {
	.name = "audit",
	.summary = "Search, export and prove the log",
	.subcommands = subcommands,
};
