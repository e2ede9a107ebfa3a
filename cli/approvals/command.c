/* gatelatch approvals */
#include <stdio.h>

#include "approvals/signature.h"
#include "base/units.h"
#include "cli/approvals/decide.h"
#include "cli/approvals/show.h"
#include "cli/table.h"

struct listing {
	const struct cli *cli;
	struct table table;
};

static void
add_time(struct table *table, const json_t *object, const char *key)
{
	autobuf struct buf when = { 0 };

	approval_when(&when, object, key);
	table_add(table, buf_str(&when));
}

static bool
list_one(void *ctx, struct slice item, struct error *err)
{
	struct listing *listing = ctx;
	json_auto_t *approval = json_parse(item, err);
	autobuf struct buf what = { 0 };
	size_t warnings = json_array_size(json_object_get(approval, "warnings"));

	if (!approval)
		return false;
	if (listing->cli->json) {
		cli_print_json(approval);
		return true;
	}
	if (warnings > 0)
		buf_printf(&what, "[%zu warning%s] ", warnings, warnings > 1 ? "s" : "");
	buf_puts(&what, approval_text(approval, "summary"));
	table_add(&listing->table, approval_text(approval, "id"));
	table_add(&listing->table, approval_text(approval, "state"));
	add_time(&listing->table, approval, "createdAt");
	table_add(&listing->table, approval_text(approval, "subject"));
	table_add(&listing->table, approval_text(approval, "method"));
	table_add(&listing->table, buf_str(&what));
	return true;
}

static json_t *
list_params(const struct cli *cli, struct error *err)
{
	const char *limit = cli_value(cli, "limit");
	const char *before = cli_value(cli, "before");
	uint64_t count = 0;

	if (limit && (!slice_to_u64(slice_of(limit), &count) || count > INT32_MAX)) {
		error_as(err, REASON_USAGE, "--limit takes a whole number, from 1");
		return NULL;
	}
	return json_pack("{sb so* so*}", "all", cli_has(cli, "all"), "limit",
	                 limit ? json_integer((json_int_t)count) : NULL, "before",
	                 before ? json_text(slice_of(before)) : NULL);
}

static bool
list(struct cli *cli, struct error *err)
{
	struct listing listing = { cli,
		                   TABLE("ID", "STATE", "ASKED", "SUBJECT", "METHOD", "CHANGE") };
	json_t *params = list_params(cli, err);
	bool past = cli_has(cli, "all") || cli_has(cli, "limit");
	bool ok = params && cli_each(cli, "approvals.list", params, list_one, &listing, err);

	if (ok && listing.table.count > listing.table.columns)
		table_print(&listing.table);
	else if (ok && !cli->json && cli_has(cli, "before"))
		cli_say("No request was held before that one.");
	else if (ok && !cli->json)
		cli_say(past ? "No request has been held yet." : "Nothing is waiting.");
	table_free(&listing.table);
	return ok;
}

static bool
show(struct cli *cli, struct error *err)
{
	json_auto_t *approval = decide_fetch(cli, cli->operands[0], err);

	if (approval && cli->json)
		cli_print_json(approval);
	else if (approval)
		approval_print(stdout, approval);
	return approval != NULL;
}

static bool
read_grant(const struct cli *cli, int64_t *ms, struct error *err)
{
	struct error why;

	if (cli_has(cli, "always")) {
		*ms = GRANT_ALWAYS;
		return !cli_has(cli, "for") ||
		       error_as(err, REASON_USAGE, "give --always or --for, not both");
	}
	if (!cli_has(cli, "for"))
		return true;
	if (!duration_parse(slice_of(cli_value(cli, "for")), ms, &why))
		return error_as(err, REASON_USAGE, "--for: %s", why.text);
	*ms -= *ms % SECOND_MS;
	return *ms > 0 || error_as(err, REASON_USAGE, "--for must be at least 1s");
}

static bool
confirm(const struct cli *cli, const json_t *approval, int64_t grant_ms, struct error *err)
{
	autobuf struct buf question = { 0 };

	/* The daemon has the words for a request that is past deciding, or cannot last. */
	if (cli->yes || !decide_state_is(approval, "pending") ||
	    (grant_ms == GRANT_ALWAYS && !json_object_get(approval, "alwaysCovers")))
		return true;
	if (!cli->json)
		approval_print(stdout, approval);
	buf_printf(&question, "\nApprove %s", approval_text(approval, "id"));
	if (grant_ms == GRANT_ALWAYS)
		buf_printf(&question, ", and from now on %s",
		           approval_text(approval, "alwaysCovers"));
	else if (grant_ms > 0 && json_object_get(approval, "grantCovers"))
		buf_printf(&question, ", and for %s %s", duration_format(grant_ms).text,
		           approval_text(approval, "grantCovers"));
	buf_putc(&question, '?');
	return cli_confirm(cli, buf_str(&question), err);
}

static bool
approve(struct cli *cli, struct error *err)
{
	int64_t grant_ms = 0;

	if (!read_grant(cli, &grant_ms, err))
		return false;

	json_auto_t *approval = decide_fetch(cli, cli->operands[0], err);

	if (!approval || !confirm(cli, approval, grant_ms, err))
		return false;

	json_auto_t *after = decide_approve(cli, approval, grant_ms, !cli_has(cli, "no-wait"), err);

	if (!after)
		return false;
	if (cli->json)
		cli_print_json(after);
	else
		decide_report(after);
	if (json_object_get(after, "granted") && !cli->json)
		cli_say("Granted %s. `gatelatch approvals revoke %s` ends that.",
		        approval_text(approval,
		                      grant_ms == GRANT_ALWAYS ? "alwaysCovers" : "grantCovers"),
		        approval_text(after, "granted"));
	else if (grant_ms > 0 && !cli->json && !decide_state_is(after, "pending"))
		cli_say("No grant was made, since another voter gave none.");
	cli->status = !decide_state_is(after, "applied") && !decide_state_is(after, "pending") &&
	              !(cli_has(cli, "no-wait") && decide_state_is(after, "approved"));
	return true;
}

static bool
deny(struct cli *cli, struct error *err)
{
	json_auto_t *after = decide_deny(cli, cli->operands[0], cli_value(cli, "reason"), err);

	if (after && cli->json)
		cli_print_json(after);
	else if (after)
		decide_report(after);
	return after != NULL;
}

static bool
list_grants(struct cli *cli, struct error *err)
{
	json_auto_t *result = cli_call(cli, "grants.list", NULL, err);
	CLEANUP(table_free)
	struct table table = TABLE("ID", "SUBJECT", "SCOPE", "BY", "USES", "EXPIRES", "COVERS");
	json_t *grant;
	size_t at;

	json_array_foreach (json_object_get(result, "grants"), at, grant) {
		autobuf struct buf uses = { 0 };

		if (cli->json)
			cli_print_json(grant);
		buf_int(&uses, json_get_int(grant, "uses", 0));
		table_add(&table, approval_text(grant, "id"));
		table_add(&table, approval_text(grant, "subject"));
		table_add(&table, approval_text(grant, "scope"));
		table_add(&table, approval_text(grant, "approver"));
		table_add(&table, buf_str(&uses));
		if (json_object_get(grant, "always"))
			table_add(&table, "never");
		else
			add_time(&table, grant, "expiresAt");
		table_add(&table, approval_text(grant, "covers"));
	}
	if (!cli->json && at > 0)
		table_print(&table);
	else if (!cli->json && result)
		cli_say("No grant is in force.");
	return result != NULL;
}

static bool
revoke_grant(struct cli *cli, struct error *err)
{
	json_auto_t *grant =
	    cli_call(cli, "grants.revoke",
	             json_pack("{so}", "id", json_text(slice_of(cli->operands[0]))), err);

	if (grant && cli->json)
		cli_print_json(grant);
	else if (grant)
		cli_say("Revoked %s, which covered %s.", approval_text(grant, "id"),
		        approval_text(grant, "covers"));
	return grant != NULL;
}

static const struct flag list_flags[] = {
	{ "all", NULL, "also those that have ended" },
	{ "limit", "N", "only the latest N, ended or not" },
	{ "before", "ID", "only those held before that one, ended or not" },
	{ 0 },
};

static const struct flag approve_flags[] = {
	{ "key", "FILE", "sign with this SSH key; else $GATELATCH_SIGNING_KEY" },
	{ "signature", "FILE", "a signature of the digest that was made elsewhere" },
	{ "for", "DURATION", "also grant the subject the same call for this long" },
	{ "always", NULL, "also allow the agent this host or tool until that is revoked" },
	{ "insist", NULL, "as an admin, make that grant even during a lockdown" },
	{ "no-wait", NULL, "return once the vote is stored, before the outcome" },
	{ 0 },
};

static const struct flag deny_flags[] = {
	{ "reason", "TEXT", "why; the client is told" },
	{ 0 },
};

static const struct flag watch_flags[] = {
	{ "key", "FILE", "sign with this SSH key; else $GATELATCH_SIGNING_KEY" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ "list", NULL, "List the requests that wait", list_flags, list },
	{ "show", "ID", "Show what a request would change", NULL, show },
	{ "approve", "ID", "Approve a request, which applies it", approve_flags, approve },
	{ "deny", "ID", "Deny a request", deny_flags, deny },
	{ "watch", NULL, "Decide requests as they come", watch_flags, approvals_watch_run },
	{ "grants", NULL, "List the grants in force", NULL, list_grants },
	{ "revoke", "GRANT", "End a grant", NULL, revoke_grant },
	{ 0 },
};

const struct command approvals_command = {
	.name = "approvals",
	.summary = "Review and decide held requests",
	.subcommands = subcommands,
};
