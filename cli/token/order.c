#include "cli/token/order.h"

#include "base/file.h"
#include "scopes/tokens.h"

static void
set_list(json_t *params, const char *key, json_t *values)
{
	if (values)
		json_object_set(params, key, values);
}

json_t *
order_params(const struct cli *cli, struct error *err)
{
	static const char *const texts[] = { "subject", "ttl", "life", "device", "url" };
	json_auto_t *params = json_object();
	const char *uses = cli_value(cli, "uses");
	uint64_t count = 0;

	if (uses && (!slice_to_u64(slice_of(uses), &count) || count == 0 || count > INT32_MAX)) {
		error_fill(err, REASON_USAGE, 0, "--uses takes a whole number from 1, not \"%s\"",
		           uses);
		return NULL;
	}
	if (uses)
		json_object_set_new(params, "uses", json_integer((json_int_t)count));
	for (size_t i = 0; i < COUNT(texts); i++) {
		if (cli_has(cli, texts[i]))
			json_object_set(params, texts[i],
			                json_array_get(cli_values(cli, texts[i]), 0));
	}
	set_list(params, "roles", cli_values(cli, "role"));
	set_list(params, "scopes", cli_values(cli, "scope"));
	return json_incref(params);
}

void
order_warn(const json_t *minted)
{
	if (json_get_str(minted, "warning"))
		cli_say("Warning: %s", json_get_str(minted, "warning"));
}

json_t *
token_operand(const char *operand, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (strcmp(operand, "-") != 0)
		buf_puts(&text, operand);
	else if (!file_read_text("/dev/stdin", (size_t)4 * TOKEN_MAX_LEN, &text, err))
		return NULL;
	return json_text(slice_trim(buf_slice(&text)));
}
