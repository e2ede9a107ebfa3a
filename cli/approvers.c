/* gatelatch approvers */
#include <stdio.h>

#include "approvals/keys/passkey.h"
#include "base/file.h"
#include "cli/approvals/show.h"
#include "cli/approvals/sign.h"
#include "cli/table.h"

#define MAX_KEY_FILE 16384

static void
print_keys(const struct cli *cli, const json_t *keys)
{
	static const char *const members[] = { "name", "type", "fingerprint", "addedBy",
		                               "addedAt" };
	CLEANUP(table_free)
	struct table table = TABLE("NAME", "TYPE", "FINGERPRINT", "ADDED BY", "ADDED");
	json_t *key;
	size_t at;

	json_array_foreach (keys, at, key) {
		if (cli->json)
			cli_print_json(key);
		for (size_t i = 0; i < COUNT(members); i++)
			table_add(&table, approval_text(key, members[i]));
	}
	if (!cli->json && at > 0)
		table_print(&table);
	else if (!cli->json)
		cli_say(
		    "No approver has a key; `gatelatch approvers add NAME KEY.pub` enrols one.");
}

static bool
list(struct cli *cli, struct error *err)
{
	json_auto_t *result = cli_call(cli, "approvers.list", NULL, err);
	json_t *keys = json_object_get(result, "keys");
	json_t *key;
	size_t at;

	if (result && !cli_has(cli, "allowed-signers")) {
		print_keys(cli, keys);
		return true;
	}
	json_array_foreach (keys, at, key)
		if (strcmp(approval_text(key, "type"), "ssh") == 0)
			cli_print("%s %s", approval_text(key, "name"), approval_text(key, "key"));
	return result != NULL;
}

static bool
change(struct cli *cli, const char *op, json_t *params, struct error *err)
{
	json_t *asking = json_copy(params);

	json_object_set_new(asking, "prepare", json_true());

	json_auto_t *prepared = cli_call(cli, op, asking, err);
	const char *statement = approval_text(prepared, "statement");

	if (prepared && cli_has(cli, "statement"))
		return fputs(statement, stdout) >= 0 || error_sys(err, "cannot write");
	if (!prepared)
		return false;

	json_t *proofs =
	    sign_proofs(cli, approval_text(prepared, "namespace"), slice_of(statement), err);

	if (!proofs)
		return false;
	json_object_set_new(params, "proofs", proofs);

	json_auto_t *result = cli_call(cli, op, json_incref(params), err);

	if (result)
		print_keys(cli, json_object_get(result, "keys"));
	return result != NULL;
}

static bool
add(struct cli *cli, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!file_read_text(cli->operands[1], MAX_KEY_FILE, &text, err))
		return false;

	/* Checked here first, so that a private key given by mistake goes nowhere. */
	bool passkey = slice_starts(buf_slice(&text), PASSKEY_TYPE " ");
	json_auto_t *params = signature_key(passkey ? PASSKEY_TYPE : "ssh", buf_slice(&text), err);

	if (!params)
		return error_wrap(err, "%s", cli->operands[1]);
	json_object_set_new(params, "name", json_text(slice_of(cli->operands[0])));
	return change(cli, "approvers.add", params, err);
}

static bool
remove_keys(struct cli *cli, struct error *err)
{
	const char *fingerprint = cli->operands[1];
	json_auto_t *params =
	    json_pack("{so so*}", "name", json_text(slice_of(cli->operands[0])), "fingerprint",
	              fingerprint ? json_text(slice_of(fingerprint)) : NULL);

	return change(cli, "approvers.remove", params, err);
}

static const struct flag list_flags[] = {
	{ "allowed-signers", NULL, "print them as the file that `ssh-keygen -Y verify` takes" },
	{ 0 },
};

static const struct flag change_flags[] = {
	{ "key", "FILE", "sign the change with this approver's SSH key", .repeats = true },
	{ "signature", "FILE", "a signature of the statement that was made elsewhere",
	  .repeats = true },
	{ "statement", NULL, "only print the line that approvers must sign" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ "add", "NAME KEYFILE", "Enrol an approver's SSH public key, or a passkey's line",
	  change_flags, add },
	{ "list", NULL, "List the approvers' keys", list_flags, list },
	{ "remove", "NAME [FINGERPRINT]", "Remove an approver's keys, or one", change_flags,
	  remove_keys },
	{ 0 },
};

const struct command approvers_command = {
	.name = "approvers",
	.summary = "Manage the keys that sign approvals",
	.subcommands = subcommands,
};
