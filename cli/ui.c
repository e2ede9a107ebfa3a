#include <stdio.h>
#include <sys/ioctl.h>

#include "cli/qr.h"
#include "cli/token/order.h"

/* A code that wraps cannot be scanned. */
static void
show_code(const char *link)
{
	autobuf struct buf picture = { 0 };
	bool terminal = isatty(STDERR_FILENO);
	size_t width = qr_draw(&picture, link, terminal);
	struct winsize window = { 0 };

	if (terminal && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
	    window.ws_col < width)
		cli_say("Its QR code needs %zu columns: widen the terminal, or use --device, whose "
		        "code is small.",
		        width);
	else if (width == 0)
		cli_say("The link is too long for a QR code; that of --device is short.");
	else
		fputs(buf_str(&picture), stderr);
}

static void
explain(const json_t *minted)
{
	const char *device = json_get_str(minted, "device");

	if (!device) {
		cli_say("It works until %s. To stay signed in, add --device NAME.",
		        json_get_str(minted, "expiresAt"));
		return;
	}
	cli_say("Open it within 15 minutes. It works in one browser, which stays signed in as "
	        "\"%s\" until %s.",
	        device, json_get_str(minted, "expiresAt"));
	cli_say("To sign it out: gatelatch token revoke %s", json_get_str(minted, "id"));
}

static bool
run(struct cli *cli, struct error *err)
{
	json_t *params = order_params(cli, err);

	if (params && !cli_has(cli, "role") && !cli_has(cli, "scope"))
		json_object_set_new(params, "roles", json_pack("[s]", "operator"));

	json_auto_t *minted = params ? cli_call(cli, "token.link", params, err) : NULL;

	if (!minted)
		return false;
	if (cli->json) {
		cli_print_json(minted);
	} else {
		if (!cli_has(cli, "no-qr"))
			show_code(json_get_str(minted, "link"));
		puts(json_get_str(minted, "link"));
		fflush(stdout);
		explain(minted);
	}
	order_warn(minted);
	return true;
}

static const struct flag flags[] = {
	ORDER_FLAGS,
	{ "subject", "NAME", "the name in the log; ui by default" },
	{ "device", "NAME", "enrol the browser that opens the link, so that it stays signed in" },
	{ "life", "DURATION", "how long a device stays signed in: 30d by default and at most" },
	{ "ttl", "DURATION", "how long each token lasts: 15m by default, 24h at most" },
	{ "url", "URL", "the listener as the browser sees it, behind a TLS front" },
	{ "no-qr", NULL, "print the link alone" },
	{ 0 },
};

const struct command ui_command = {
	.name = "ui",
	.summary = "Print a link and a QR code that open the Control UI, as operator by default",
	.flags = flags,
	.run = run,
};
