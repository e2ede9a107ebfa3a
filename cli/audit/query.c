/* audit query, timeline, report and hash. */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/scan.h"
#include "cli/audit/audit.h"
#include "cli/table.h"

#define FOLLOW_MICROS 200000
#define MAX_VALUE ((size_t)32 << 20)

static void
print_counts(const char *by, const json_t *groups)
{
	CLEANUP(table_free) struct table table = { .columns = 2 };
	autofree char *heading = xstrdup(by);

	for (size_t i = 0; heading[i]; i++)
		heading[i] &= ~0x20;
	table_add(&table, "COUNT");
	table_add(&table, heading);
	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *group = json_array_get(groups, i);
		autofree char *count = xasprintf("%" PRId64, json_get_int(group, "count", 0));

		table_add(&table, count);
		table_add(&table, json_string_value(json_object_get(group, by)));
	}
	table_print(&table);
}

static bool
count_by(const struct cli *cli, json_t *params, const char *by, struct error *err)
{
	size_t limit = (size_t)json_get_int(params, "limit", INT64_MAX);

	if (cli_has(cli, "follow"))
		return error_as(err, REASON_USAGE, "--count-by cannot --follow; drop one");
	json_object_del(params, "limit");
	json_object_set_new(params, "by", json_string(by));

	json_auto_t *result = audit_ask(cli, "audit.count", json_incref(params), NULL, NULL, err);
	json_t *groups = json_object_get(result, "groups");

	if (!result)
		return false;
	while (json_array_size(groups) > limit)
		json_array_remove(groups, json_array_size(groups) - 1);
	if (!cli->json)
		print_counts(by, groups);
	for (size_t i = 0; cli->json && i < json_array_size(groups); i++)
		cli_print_json(json_array_get(groups, i));
	return true;
}

struct follower {
	struct listing listing;
	json_t *params;
};

/* Notes how far it came, so that a daemon that stops halfway costs no record and repeats none. */
static bool
follow_record(void *ctx, struct slice record, struct error *err)
{
	struct follower *follower = ctx;
	int64_t seq;

	if (scan_int(scan_get(record, "seq"), &seq))
		json_object_set_new(follower->params, "from", json_integer(seq + 1));
	return listing_add(&follower->listing, record, err);
}

static bool
follow(const struct cli *cli, json_t *params, struct error *err)
{
	struct follower follower = { { cli->json }, params };

	for (;;) {
		json_auto_t *result =
		    audit_ask(cli, "audit.query", json_copy(params), follow_record, &follower, err);

		if (!result && strcmp(err->reason, REASON_NO_DAEMON) != 0)
			return false;
		if (result)
			json_object_set(params, "from", json_object_get(result, "next"));
		if (json_object_get(params, "from"))
			json_object_del(params, "limit");
		if (fflush(stdout) != 0)
			return error_sys(err, "cannot write the output");
		usleep(FOLLOW_MICROS);
	}
}

bool
audit_query(struct cli *cli, struct error *err)
{
	json_auto_t *params = audit_filter(cli, err);
	struct listing listing = { cli->json };

	if (!params || !audit_number(params, "limit", cli_value(cli, "limit"), err))
		return false;
	if (cli_has(cli, "count-by"))
		return count_by(cli, params, cli_value(cli, "count-by"), err);
	if (cli_has(cli, "follow"))
		return follow(cli, params, err);

	json_auto_t *result =
	    audit_ask(cli, "audit.query", TAKE(params), listing_add, &listing, err);

	if (result && listing.count == 0 && !cli->json)
		cli_say("no record matches");
	return result != NULL;
}

static bool
timeline_of(const struct cli *cli, json_t *params, struct error *err)
{
	struct listing listing = { cli->json };
	json_auto_t *result = audit_ask(cli, "audit.timeline", params, listing_add, &listing, err);

	return result != NULL;
}

bool
audit_timeline(struct cli *cli, struct error *err)
{
	static const char *const meanings[] = { "approval", "token", "subject", "run" };
	json_auto_t *params = audit_filter(cli, err);

	if (!params)
		return false;
	if (!cli->operands[0])
		return timeline_of(cli, TAKE(params), err);
	for (size_t i = 0; i < COUNT(meanings); i++) {
		json_t *guess = json_copy(params);

		json_object_set_new(guess, meanings[i], json_text(slice_of(cli->operands[0])));
		if (timeline_of(cli, guess, err))
			return true;
		if (strcmp(err->reason, REASON_NOT_FOUND) != 0)
			break;
	}
	return false;
}

bool
audit_report(struct cli *cli, struct error *err)
{
	json_t *params = audit_filter(cli, err);
	autobuf struct buf out = { 0 };

	if (!params)
		return false;
	json_object_set_new(params, "html", json_boolean(!cli->json));

	json_auto_t *result = audit_ask(cli, "audit.report", params, NULL, NULL, err);

	if (!result)
		return false;
	if (!cli->json)
		return audit_save(cli, json_slice(json_object_get(result, "html")), err);
	json_append(&out, result);
	buf_putc(&out, '\n');
	return audit_save(cli, buf_slice(&out), err);
}

/* A line of its own, as echo or an editor leaves it, is the value without its ending. */
static bool
read_value(const struct cli *cli, struct buf *value, struct error *err)
{
	if (cli->operands[0]) {
		buf_puts(value, cli->operands[0]);
		return true;
	}
	if (isatty(STDIN_FILENO))
		cli_say("type the value, then Enter and Ctrl-D");
	if (!file_read_text("/dev/stdin", MAX_VALUE, value, err))
		return false;
	if (slice_ends(buf_slice(value), "\n"))
		buf_truncate(value, value->len - 1);
	return true;
}

static bool
note_seq(void *ctx, struct slice record, UNUSED struct error *err)
{
	int64_t seq;

	if (scan_int(scan_get(record, "seq"), &seq))
		json_array_append_new(ctx, json_integer(seq));
	return true;
}

bool
audit_hash(struct cli *cli, struct error *err)
{
	CLEANUP(buf_wipe) struct buf value = { 0 };
	json_auto_t *records = json_array();
	struct listing listing = { 0 };

	if (!read_value(cli, &value, err))
		return false;

	json_auto_t *result = audit_ask(
	    cli, "audit.hash", json_pack("{so}", "value", json_text(buf_slice(&value))),
	    cli->json ? note_seq : listing_add, cli->json ? (void *)records : &listing, err);

	if (!result)
		return false;
	json_object_set(result, "records", records);
	if (cli->json)
		cli_print_json(result);
	else
		printf("%s is in %" PRId64 " of the log's records, and unredacted in %" PRId64 "\n",
		       json_get_str(result, "hash"), json_get_int(result, "count", 0),
		       json_get_int(result, "unredacted", 0));
	return true;
}
