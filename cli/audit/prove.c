/* audit checkpoint, key, verify and prove. */
#include <inttypes.h>
#include <stdio.h>

#include "audit/checkpoint.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/audit/audit.h"

#define CLEAR_LINE "\r\033[K"

static bool
print_head(const struct cli *cli, const char *member, const char *ending, struct error *err)
{
	json_auto_t *head = audit_ask(cli, "audit.checkpoint", NULL, NULL, NULL, err);
	autobuf struct buf shown = { 0 };

	if (!head)
		return false;
	if (cli->json) {
		cli_print_json(head);
		return true;
	}
	text_show_lines(&shown, json_slice(json_object_get(head, member)));
	buf_puts(&shown, ending);
	return cli_write(buf_slice(&shown), err);
}

bool
audit_checkpoint(struct cli *cli, struct error *err)
{
	return print_head(cli, "checkpoint", "", err);
}

bool
audit_key(struct cli *cli, struct error *err)
{
	return print_head(cli, "key", "\n", err);
}

/* Appends a --key, which is the key itself or a file that holds it. */
static bool
read_key(const char *given, struct buf *out, struct error *err)
{
	struct log_key key;

	if (strchr(given, '+') && access(given, F_OK) != 0)
		buf_puts(out, given);
	else if (!file_read_text(given, CHECKPOINT_MAX_LEN, out, err))
		return false;
	return log_key_parse(buf_slice(out), &key, err) || error_wrap(err, "--key");
}

bool
audit_trusted_key(const struct cli *cli, struct log_key *key, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (cli_has(cli, "key"))
		return read_key(cli_value(cli, "key"), &text, err) &&
		       log_key_parse(buf_slice(&text), key, err);

	json_auto_t *head = audit_ask(cli, "audit.checkpoint", NULL, NULL, NULL, err);

	if (!head)
		return error_as(err, REASON_USAGE,
		                "there is no log here to take the key from; give --key what "
		                "`gatelatch audit key` prints on the gateway's host");
	return log_key_parse(json_slice(json_object_get(head, "key")), key, err);
}

static bool
show_progress(UNUSED void *ctx, struct slice item, UNUSED struct error *err)
{
	int64_t checked;
	int64_t size;

	if (scan_int(scan_get(item, "checked"), &checked) &&
	    scan_int(scan_get(item, "size"), &size))
		(void)fprintf(stderr, CLEAR_LINE "checked %" PRId64 " of %" PRId64 " records",
		              checked, size);
	return true;
}

/*
 * As a page, a chat or a mail leaves it: indented, and with more or fewer empty lines. Or inside
 * JSON: from `audit checkpoint --json`, a syslog message, a receipt or a report.
 */
static json_t *
tidy_checkpoint(struct slice text)
{
	json_auto_t *wrapped = json_parse(text, NULL);
	autobuf struct buf tidy = { 0 };
	struct slice line;

	if (json_get_str(wrapped, "checkpoint"))
		text = json_slice(json_object_get(wrapped, "checkpoint"));
	for (int lines = 0; slice_split(&text, '\n', &line);) {
		line = slice_trim(line);
		if (line.len > 0)
			buf_printf(&tidy, "%.*s%s", SLICE_ARG(line), ++lines == 3 ? "\n\n" : "\n");
	}
	return json_text(buf_slice(&tidy));
}

static json_t *
verify_params(const struct cli *cli, struct error *err)
{
	json_auto_t *params = json_object();
	autobuf struct buf key = { 0 };
	autobuf struct buf saved = { 0 };

	if (cli_has(cli, "key")) {
		if (!read_key(cli_value(cli, "key"), &key, err))
			return NULL;
		json_object_set_new(params, "key", json_text(buf_slice(&key)));
	}
	if (cli_has(cli, "checkpoint")) {
		if (!file_read_text(cli_value(cli, "checkpoint"), RPC_MAX_LINE, &saved, err))
			return NULL;
		json_object_set_new(params, "checkpoint", tidy_checkpoint(buf_slice(&saved)));
	}
	return TAKE(params);
}

static void
print_verified(const struct cli *cli, const json_t *result)
{
	int64_t size = json_get_int(result, "size", 0);
	int64_t checked = json_get_int(result, "checked", size);

	if (checked < size)
		printf("incomplete: %" PRId64 " records are in absent archives; the other %" PRId64
		       " are intact",
		       size - checked, checked);
	else
		printf("ok: %" PRId64 " records", size);
	printf(", root %s%s\n", json_get_str(result, "root"),
	       cli_has(cli, "checkpoint") ? "; the log extends the saved checkpoint" : "");
	(void)fflush(stdout);
	if (!cli_has(cli, "checkpoint"))
		cli_say(
		    "to rule out a rollback too, give --checkpoint one that was saved elsewhere");
}

bool
audit_verify(struct cli *cli, struct error *err)
{
	json_t *params = verify_params(cli, err);
	bool terminal = isatty(STDERR_FILENO);

	if (!params)
		return false;

	json_auto_t *result =
	    audit_ask(cli, "audit.verify", params, terminal ? show_progress : NULL, NULL, err);

	if (terminal)
		(void)fputs(CLEAR_LINE, stderr);
	if (!result)
		return false;
	if (cli->json)
		cli_print_json(result);
	if (!json_is_true(json_object_get(result, "ok")))
		return error_set(err, "the log fails at record %" PRId64 ": %s",
		                 json_get_int(result, "firstBad", 0),
		                 json_get_str(result, "problem"));
	if (!cli->json)
		print_verified(cli, result);
	return true;
}

bool
audit_prove(struct cli *cli, struct error *err)
{
	json_auto_t *params = json_object();

	if (!audit_number(params, "seq", cli->operands[0], err) ||
	    !audit_number(params, "older", cli_value(cli, "older"), err))
		return false;
	if (json_object_size(params) != 1)
		return error_as(err, REASON_USAGE, "give either a record's number or --older SIZE");

	json_auto_t *result = audit_ask(cli, "audit.prove", TAKE(params), NULL, NULL, err);

	if (result)
		cli_print_json(result);
	return result != NULL;
}
