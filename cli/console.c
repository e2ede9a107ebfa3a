/* gatelatch console */
#include <stdio.h>

#include "cli/cli.h"
#include "cli/qr.h"

static bool
sign_out(struct cli *cli, struct error *err)
{
	json_auto_t *result = cli_call(cli, "console.signOut", NULL, err);

	if (result && cli->json)
		cli_print_json(result);
	else if (result)
		cli_say("Sessions and links ended: %d.", (int)json_get_int(result, "ended", 0));
	return result != NULL;
}

static void
print_link(const struct cli *cli, const json_t *made)
{
	autobuf struct buf picture = { 0 };
	const char *link = json_get_str(made, "link");

	if (cli_has(cli, "qr") && qr_draw(&picture, link, isatty(STDERR_FILENO)) > 0)
		fputs(buf_str(&picture), stderr);
	puts(link);
	fflush(stdout);
	cli_say("It signs one browser in as %s, until %s.", json_get_str(made, "user"),
	        json_get_str(made, "expiresAt"));
	cli_say("Add a passkey there, under Keys, to sign in without a link.");
}

static bool
run(struct cli *cli, struct error *err)
{
	static const char *const times[] = { "ttl", "life" };

	if (cli_has(cli, "sign-out"))
		return sign_out(cli, err);

	json_t *params = json_object();

	for (size_t i = 0; i < COUNT(times); i++)
		if (cli_has(cli, times[i]))
			json_object_set_new(params, times[i],
			                    json_text(slice_of(cli_value(cli, times[i]))));

	json_auto_t *made = cli_call(cli, "console.link", params, err);

	if (made && cli->json)
		cli_print_json(made);
	else if (made)
		print_link(cli, made);
	return made != NULL;
}

static const struct flag flags[] = {
	{ "ttl", "DURATION", "how long the link can be used: 5m by default, 1h at most" },
	{ "life", "DURATION", "how long the browser stays signed in: 12h by default and at most" },
	{ "qr", NULL, "also draw the link as a QR code, for a phone" },
	{ "sign-out", NULL, "end all of your sessions and unused links instead" },
	{ 0 },
};

const struct command console_command = {
	.name = "console",
	.summary = "Print a one-time link that signs you in to the web console",
	.flags = flags,
	.run = run,
};
