#include <stdio.h>

#include "cli/table.h"
#include "cli/token/order.h"
#include "scopes/tokens.h"

static bool
print_minted(const struct cli *cli, const char *op, json_t *params, struct error *err)
{
	json_auto_t *minted = cli_call(cli, op, params, err);

	if (!minted)
		return false;
	if (cli->json)
		cli_print_json(minted);
	else
		puts(json_get_str(minted, "token"));
	if (!cli->json && json_is_false(json_object_get(minted, "enrolled")))
		cli_say("Start the node within 15 minutes, with this in OPENCLAW_GATEWAY_TOKEN. It "
		        "then "
		        "asks to be paired, and works until %s.",
		        json_get_str(minted, "expiresAt"));
	order_warn(minted);
	return true;
}

static bool
run_mint(struct cli *cli, struct error *err)
{
	json_t *params = order_params(cli, err);

	if (params && cli_has(cli, "refresh"))
		json_object_set_new(params, "refresh", json_true());
	if (params && cli_has(cli, "api-key"))
		json_object_set_new(params, "apiKey", json_true());
	return params && print_minted(cli, "token.mint", params, err);
}

static bool
run_derive(struct cli *cli, struct error *err)
{
	json_auto_t *params = order_params(cli, err);

	return params &&
	       json_object_set_new(params, "token", token_operand(cli->operands[0], err)) == 0 &&
	       print_minted(cli, "token.derive", json_incref(params), err);
}

/* A value as one line of text: a list's items are separated by spaces. */
static char *
plain(const json_t *value)
{
	struct buf text = { 0 };

	if (json_is_string(value))
		buf_add(&text, json_slice(value));
	else if (value && !json_is_array(value))
		json_append(&text, value);
	for (size_t i = 0; i < json_array_size(value); i++) {
		buf_puts(&text, i > 0 ? " " : "");
		buf_add(&text, json_slice(json_array_get(value, i)));
	}
	return buf_take(&text);
}

static void
add_cell(struct table *table, const json_t *value)
{
	autofree char *text = plain(value);

	table_add(table, text);
}

static const char *
state_word(const json_t *token)
{
	const char *state = json_get_str(token, "state");

	if (!slice_is(slice_of(state), "live"))
		return state;
	if (json_is_false(json_object_get(token, "enrolled")))
		return "invited";
	return json_get_int(token, "usesLeft", -1) == 0 ? "spent" : state;
}

static void
warn_of_end(const json_t *token)
{
	const char *expires = json_get_str(token, "expiresAt");
	int64_t end;

	if (json_member_is(token, "type", "api-key") &&
	    slice_is(slice_of(state_word(token)), "live") && clock_parse(slice_of(expires), &end) &&
	    end - clock_now() <= API_KEY_NOTICE)
		cli_say("Warning: the API key %s of %s ends soon, at %s.",
		        json_get_str(token, "id"), json_get_str(token, "subject"), expires);
}

static bool
add_row(void *table, struct slice item, struct error *err)
{
	static const char *const plain_columns[] = { "expiresAt", "usesLeft", "parent", "device" };
	json_auto_t *token = json_parse(item, err);

	if (!token)
		return false;
	warn_of_end(token);
	table_add(table, json_get_str(token, "id"));
	table_add(table, json_get_str(token, "subject"));
	table_add(table, json_get_str(token, "type"));
	table_add(table, state_word(token));
	for (size_t i = 0; i < COUNT(plain_columns); i++)
		add_cell(table, json_object_get(token, plain_columns[i]));
	add_cell(table, json_object_get(token, "role") ?: json_object_get(token, "scopes"));
	return true;
}

static bool
run_list(struct cli *cli, struct error *err)
{
	CLEANUP(table_free)
	struct table table = TABLE("ID", "SUBJECT", "TYPE", "STATE", "EXPIRES", "USES", "PARENT",
	                           "DEVICE", "GRANTS");
	json_t *params =
	    json_pack("{sb ss*}", "all", cli_has(cli, "all"), "subject", cli_value(cli, "subject"));

	if (cli->json)
		return cli_each(cli, "token.list", params, cli_write_line, NULL, err);
	if (!cli_each(cli, "token.list", params, add_row, &table, err))
		return false;
	if (table.count > table.columns)
		table_print(&table);
	else
		cli_say("No tokens. Make one with `gatelatch token mint`.");
	return true;
}

static void
print_members(json_t *object)
{
	CLEANUP(table_free) struct table table = { .columns = 2 };
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value) {
		table_add(&table, key);
		add_cell(&table, value);
	}
	table_print(&table);
}

static bool
run_inspect(struct cli *cli, struct error *err)
{
	json_t *text = token_operand(cli->operands[0], err);
	json_auto_t *token =
	    text ? cli_call(cli, "token.inspect", json_pack("{so}", "token", text), err) : NULL;

	if (!token)
		return false;
	if (cli->json)
		cli_print_json(token);
	else
		print_members(token);
	cli->status = json_is_true(json_object_get(token, "valid")) ? 0 : 1;
	return true;
}

static void
tell_revoked(const json_t *result)
{
	int count = (int)json_get_int(result, "revoked", 0);
	const char *issuer = json_get_str(result, "issuer");
	const char *parent = json_get_str(result, "liveParent");
	const char *workload = json_get_str(result, "workload");

	if (count == 0)
		cli_say("Already revoked.");
	else
		cli_say("Revoked %d token%s.", count, count == 1 ? "" : "s");
	if (issuer)
		cli_say(
		    "That includes %s, the device or refresh token that would have replaced it.",
		    issuer);
	if (parent)
		cli_say("It was made from %s, which still works and can make another; "
		        "`gatelatch token revoke %s` ends that too.",
		        parent, parent);
	if (workload)
		cli_say("The Unix user %s can get another until it is removed from `workloads` in "
		        "the policy.",
		        workload);
}

static bool
run_revoke(struct cli *cli, struct error *err)
{
	json_auto_t *params = order_params(cli, err);

	if (!params ||
	    (cli->operands[0] &&
	     json_object_set_new(params, "token", token_operand(cli->operands[0], err)) != 0))
		return false;

	json_auto_t *result = cli_call(cli, "token.revoke", json_incref(params), err);

	if (!result)
		return false;
	if (cli->json)
		cli_print_json(result);
	else
		tell_revoked(result);
	return true;
}

static bool
run_keys(struct cli *cli, struct error *err)
{
	json_auto_t *keys = cli_call(cli, "token.keys", NULL, err);

	if (keys)
		cli_print_json(keys);
	return keys != NULL;
}

static bool
run_rotate_key(struct cli *cli, struct error *err)
{
	json_auto_t *result = cli_call(cli, "token.rotateKey", NULL, err);
	const json_t *newest = json_array_get(json_object_get(result, "keys"), 0);

	if (result && cli->json)
		cli_print_json(result);
	else if (result)
		cli_say("New tokens are signed with the key %s. Earlier ones stay valid.",
		        json_get_str(newest, "kid"));
	return result != NULL;
}

static const struct flag mint_flags[] = {
	{ "subject", "NAME", "the workload that it is for, such as deploy" },
	ORDER_FLAGS,
	{ "ttl", "DURATION", "how long it lasts: 15m by default, 24h at most" },
	{ "uses", "N", "how many calls it may make" },
	{ "refresh", NULL, "print a refresh token, which yields such tokens over HTTP" },
	{ "api-key", NULL, "print a key for the /v1 routes alone, for a client that cannot renew" },
	{ "life", "DURATION", "by default and at most: 30d for a refresh token, 90d for a key" },
	{ 0 },
};

static const struct flag derive_flags[] = {
	ORDER_FLAGS,
	{ "ttl", "DURATION", "how long it lasts: 15m by default, and never past its parent" },
	{ "uses", "N", "how many calls it may make" },
	{ 0 },
};

static const struct flag list_flags[] = {
	{ "subject", "NAME", "only that subject's" },
	{ "all", NULL, "also those that ended within a day" },
	{ 0 },
};

static const struct flag revoke_flags[] = {
	{ "subject", "NAME", "every token of that subject" },
	{ "device", "NAME", "that enrolled device" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ "mint", NULL, "Print a new token", mint_flags, run_mint },
	{ "derive", "TOKEN", "Print a narrower, shorter token; - reads TOKEN from stdin",
	  derive_flags, run_derive },
	{ "list", NULL, "List the live tokens and devices", list_flags, run_list },
	{ "inspect", "TOKEN", "Describe a token or an id, and exit 1 unless it is valid", NULL,
	  run_inspect },
	{ "revoke", "[ID]", "End a token, all derived from it, and their connections", revoke_flags,
	  run_revoke },
	{ "keys", NULL, "Print the public signing keys as a JWK set", NULL, run_keys },
	{ "rotate-key", NULL, "Sign with a new key; earlier tokens stay valid", NULL,
	  run_rotate_key },
	{ 0 },
};

const struct command token_command = {
	.name = "token",
	.summary = "Mint, list, inspect and revoke tokens",
	.subcommands = subcommands,
};
