/* audit receipt and verify-receipt. */
#include "approvals/receipt.h"
#include "approvals/signature.h"
#include "audit/story.h"
#include "base/file.h"
#include "cli/audit/audit.h"

#define MAX_KEY_FILE ((size_t)16 << 10)

bool
audit_receipt(struct cli *cli, struct error *err)
{
	json_t *params = json_pack("{so}", "approval", json_text(slice_of(cli->operands[0])));
	json_auto_t *receipt = audit_ask(cli, "audit.receipt", params, NULL, NULL, err);
	autobuf struct buf out = { 0 };

	if (!receipt)
		return false;

	autofree char *text =
	    json_dumps(receipt, JSON_ENSURE_ASCII | JSON_INDENT(cli->json ? 0 : 2));

	buf_printf(&out, "%s\n", text);
	return audit_save(cli, buf_slice(&out), err);
}

static bool
check_signer(const json_t *proved, const char *path, struct error *err)
{
	const json_t *votes = json_object_get(proved, "votes");
	autobuf struct buf text = { 0 };

	if (!file_read_text(path, MAX_KEY_FILE, &text, err))
		return false;

	json_auto_t *key = signature_key("ssh", buf_slice(&text), err);

	if (!key)
		return error_wrap(err, "%s", path);
	for (size_t i = 0; i < json_array_size(votes); i++)
		if (json_equal(json_object_get(json_array_get(votes, i), "fingerprint"),
		               json_object_get(key, "fingerprint")))
			return true;
	return error_set(err, "the receipt has no signature by the key in %s", path);
}

static bool
print_proved(const json_t *receipt, const json_t *proved, struct error *err)
{
	const json_t *records = json_object_get(receipt, "records");
	const json_t *votes = json_object_get(proved, "votes");
	struct listing listing = { 0 };
	size_t signatures = 0;

	for (size_t i = 0; i < json_array_size(records); i++) {
		struct slice record =
		    json_slice(json_object_get(json_array_get(records, i), "record"));
		autobuf struct buf told = { 0 };

		story_attach(&told, record, NO_SLICE, 1);
		if (!listing_add(&listing, buf_slice(&told), err))
			return false;
	}
	for (size_t i = 0; i < json_array_size(votes); i++)
		signatures += json_object_get(json_array_get(votes, i), "fingerprint") != NULL;
	cli_print("ok: request %s is %s in the log %s; approvers' signatures: %zu",
	          json_get_str(proved, "approval"), json_get_str(proved, "outcome"),
	          json_get_str(proved, "origin"), signatures);
	return true;
}

bool
audit_verify_receipt(struct cli *cli, struct error *err)
{
	const json_t *signers = cli_values(cli, "signer");
	autobuf struct buf text = { 0 };
	struct log_key key;

	if (!file_read_text(cli->operands[0], RPC_MAX_LINE, &text, err) ||
	    !audit_trusted_key(cli, &key, err))
		return false;

	json_auto_t *receipt = json_parse(buf_slice(&text), err);
	json_auto_t *proved = receipt ? receipt_check(receipt, &key, err) : NULL;

	if (!proved)
		return error_wrap(err, "%s is no valid receipt", cli->operands[0]);
	for (size_t i = 0; i < json_array_size(signers); i++)
		if (!check_signer(proved, json_string_value(json_array_get(signers, i)), err))
			return false;
	if (!cli->json)
		return print_proved(receipt, proved, err);
	cli_print_json(proved);
	return true;
}
